package suite

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"amux/skills"
)

// A Case is a prompt, and what any good answer to it satisfies.
type Case struct {
	// ID is as written, so two cases may share one. A case with none gets # and its position.
	ID string
	// Source is the suite's path in the Pack.
	Source string
	// Skipped says why the case cannot run. It is empty if it can.
	Skipped string

	Prompt  string
	History []Message
	// Expected describes a good answer. It is graded only if the case has no check and no assertion.
	Expected   string
	Assertions []string
	Checks     []Check

	unnamed   bool     // its ID is only its position
	unchecked []string // its keys that look like checks, and are none
	fixtures  []fixture
	digest    [sha256.Size]byte // of all that is written but its id, and of its files
}

// A Message is one earlier turn of a conversation.
type Message struct {
	Role string `json:"role"`
	Text string `json:"text"`
}

// Sentences returns what a grader has to decide. It is empty if the case needs no grader.
func (c Case) Sentences() []string {
	if len(c.Assertions) == 0 && len(c.Checks) == 0 && c.Expected != "" {
		return []string{c.Expected}
	}
	return c.Assertions
}

// Files returns what the case puts in its run's workspace.
func (c Case) Files() skills.Files {
	files := skills.Files{}
	for _, f := range c.fixtures {
		maps.Copy(files, f.files)
	}
	return files
}

// Question returns all that the expert is told: the earlier turns, the names of the files, and the prompt.
func (c Case) Question() string {
	var text strings.Builder
	if len(c.History) > 0 {
		text.WriteString("The conversation so far:\n\n")
		for _, m := range c.History {
			fmt.Fprintf(&text, "[%s]\n%s\n\n", m.Role, m.Text)
		}
	}
	if len(c.fixtures) > 0 {
		text.WriteString("In your working folder:\n")
		for _, f := range c.fixtures {
			text.WriteString("- " + f.name + "\n")
		}
		text.WriteString("\n")
	}
	if len(c.History) > 0 {
		text.WriteString("Answer the next message.\n\n[user]\n")
	}
	return text.String() + c.Prompt
}

func newCase(entry any, position int, files *fixtures) Case {
	o := asObject(entry)
	id := asText(o.first(idKeys...))
	c := Case{ID: cmp.Or(id, fmt.Sprint("#", position)), Source: files.source, unnamed: id == ""}
	if err := c.fill(entry, files); err != nil {
		c.Skipped = err.Error()
	}
	delete(o, "id")
	digest := sha256.New()
	fmt.Fprint(digest, encode(o, "", ""))
	for _, f := range c.fixtures {
		fmt.Fprintf(digest, "%x", f.digest)
	}
	digest.Sum(c.digest[:0])
	return c
}

func (c *Case) fill(entry any, files *fixtures) error {
	written, ok := entry.(map[string]any)
	if !ok {
		return errors.New(`it is not an object; write it as {"prompt": ..., "assertions": [...]}`)
	}
	o := flattened(asObject(written))
	if err := c.fillQuestion(o); err != nil {
		return err
	}
	if err := c.fillChecks(o, written, files.unit); err != nil {
		return err
	}
	for _, entry := range asList(o.first(fileKeys...)) {
		found, err := files.find(entry)
		if err != nil {
			return err
		}
		c.fixtures = append(c.fixtures, found...)
	}
	if len(c.fixtures) == 0 {
		c.fixtures = files.mentioned(o.items(fixtureKeys))
	}
	return nil
}

func (c *Case) fillQuestion(o object) error {
	c.Prompt = asText(o.first(promptKeys...))
	turns := o.first(historyKeys...)
	if turns == nil && c.Prompt == "" {
		turns = o.first(turnKeys...)
	}
	for _, entry := range asList(turns) {
		m := asObject(entry)
		if m != nil {
			entry = m.first(append([]string{"text", "content", "message", "user"}, promptKeys...)...)
		}
		text, ok := entry.(string)
		if !ok {
			return errors.New(`its history cannot be read; write each turn as {"role": "user", "text": ...}`)
		}
		c.History = append(c.History, Message{Role: strings.ToLower(cmp.Or(asText(m.get("role")), "user")), Text: text})
		if reply, ok := m.get("assistant").(string); ok {
			c.History = append(c.History, Message{Role: "assistant", Text: reply})
		}
	}
	if last := len(c.History) - 1; c.Prompt == "" && last >= 0 && c.History[last].Role == "user" {
		c.Prompt, c.History = c.History[last].Text, slices.Clip(c.History[:last])
	}
	if c.Prompt == "" {
		return errors.New("it asks nothing; give it a prompt")
	}
	return nil
}

// A fixture is one entry of a case's files: a file, or a folder with all that is in it.
type fixture struct {
	name   string       // in the workspace
	files  skills.Files // by their paths there
	digest []byte
}

func newFixture(name string, files skills.Files) fixture {
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(digest, "%q %x\n", name, sha256.Sum256(files[name].Data))
	}
	return fixture{name, files, digest.Sum(nil)}
}

// fixtures finds the files that the cases of one suite name. Cases that name the same one share it.
type fixtures struct {
	pack   fs.FS
	unit   skills.Unit
	source string
	read   map[string]fixture // by name
}

// find reads one entry: a path, {path}, {path, content}, or an object of contents by path.
func (f *fixtures) find(entry any) (found []fixture, err error) {
	o := asObject(entry)
	contents, _ := entry.(map[string]any)
	if o == nil {
		contents = map[string]any{asText(entry): nil}
	} else if name, ok := o.first("path", "name", "file", "source", "src").(string); ok {
		contents = map[string]any{name: o.get("content")}
	}
	for _, written := range slices.Sorted(maps.Keys(contents)) {
		one, err := f.one(written, contents[written])
		if err != nil {
			return nil, err
		}
		found = append(found, one)
	}
	return found, nil
}

// mentioned reads those entries that are paths of the Unit's files. The others only describe a setting.
func (f *fixtures) mentioned(entries []any) (all []fixture) {
	for _, entry := range entries {
		if o := asObject(entry); o != nil {
			entry = o.get("path")
		}
		if found, err := f.one(asText(entry), nil); err == nil {
			all = append(all, found)
		}
	}
	return all
}

func (f *fixtures) one(written string, content any) (fixture, error) {
	name := path.Clean(strings.ReplaceAll(written, `\`, "/"))
	if content == nil {
		name = strings.TrimPrefix(name, "../") // from the evals folder, that is still inside the Unit
	}
	wholeUnit := name == "." && written != "" && content == nil
	if !wholeUnit && skills.CheckPath(string(f.unit)+"/"+name) != nil || strings.Index(name, ":/") == 1 {
		return fixture{}, fmt.Errorf("its file %.200q is not a path inside %s; put the file in %s/, and name it from %[2]s",
			written, f.unit, path.Dir(f.source))
	}
	if content != nil {
		return newFixture(name, skills.Files{name: {Data: []byte(asText(content))}}), nil
	}
	if known, ok := f.read[name]; ok {
		return known, nil
	}
	for _, from := range f.places(name) {
		if _, err := fs.Stat(f.pack, from); err == nil {
			return f.copy(from, name)
		}
	}
	return fixture{}, fmt.Errorf("its file %.200q is missing from %s; add the file, or correct the path", written, f.unit)
}

// places lists where a path may start: at the Unit, at its evals folder or the usual
// folders in that, or at the root of the repository that it came from.
func (f *fixtures) places(name string) []string {
	places := []string{path.Join(string(f.unit), name)}
	for _, folder := range []string{".", "files", "fixtures"} {
		places = append(places, path.Join(path.Dir(f.source), folder, name))
	}
	if _, inside, ok := strings.Cut("/"+name, "/"+path.Base(string(f.unit))+"/"); ok {
		places = append(places, path.Join(string(f.unit), inside), path.Join(path.Dir(f.source), inside))
	}
	if _, inside, ok := strings.Cut("/"+name, "/"+folderName+"/"); ok { // the Unit may have had another name there
		places = append(places, path.Join(path.Dir(f.source), inside))
	}
	return places
}

// copy reads a file or a folder. It leaves out the suite itself, which holds the answers.
func (f *fixtures) copy(from, name string) (fixture, error) {
	inPack, err := skills.ReadUnits(f.pack, skills.Unit(from))
	if err != nil {
		return fixture{}, err
	}
	delete(inPack, f.source)
	if len(inPack) == 0 {
		return fixture{}, fmt.Errorf("its file %.200q holds nothing but the suite, which no run may read; name another", name)
	}
	files := skills.Files{}
	for found, file := range inPack {
		files[path.Join(name, strings.TrimPrefix(found, from))] = file
	}
	f.read[name] = newFixture(name, files)
	return f.read[name], nil
}
