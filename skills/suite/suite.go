// Package suite reads an expert's saved tests: the evals/evals.json files of the
// Agent Skills format, in the dialects that people write. It runs nothing.
package suite

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"amux/skills"
	"amux/skills/bom"
	"amux/skills/internal/evals"
)

// BadSuite is the warning for a file of which no case can be read.
const BadSuite skills.WarningCode = "bad_suite"

const (
	folderName = evals.Folder
	fileName   = "evals.json"
	maxSize    = 1 << 20 // of one file, as UTF-8
)

// A Suite is the saved tests of some Units.
type Suite struct {
	Cases []Case
	// Warnings name the files that could not be read.
	Warnings []skills.Warning
}

// Read returns every case of the units, in their order. A case that cannot run is
// returned too, and says why. A Unit that is absent, or has no suite, adds nothing.
func Read(pack fs.FS, units ...skills.Unit) (s Suite) {
	for _, unit := range units {
		source, err := locate(pack, unit)
		if err == nil {
			s.add(pack, unit, source)
		} else if !errors.Is(err, fs.ErrNotExist) {
			s.warn(source, err)
		}
		if source != "" {
			for _, other := range triggerSuites(pack, path.Dir(source)) {
				s.add(pack, unit, other)
			}
		}
	}
	return s
}

// add reads one file of a Unit.
func (s *Suite) add(pack fs.FS, unit skills.Unit, source string) {
	text, err := readText(pack, source)
	var entries []any
	if err == nil {
		entries, err = parse(text)
	}
	if err != nil {
		s.warn(source, err)
	}
	files := &fixtures{pack: pack, unit: unit, source: source, read: map[string]fixture{}}
	for i, entry := range entries {
		s.Cases = append(s.Cases, newCase(entry, i+1, files))
	}
}

func (s *Suite) warn(source string, err error) {
	s.Warnings = append(s.Warnings, skills.Warning{Code: BadSuite, Path: source, Message: "none of its cases can run: " + err.Error()})
}

// Unreadable returns the paths of the files that could not be read.
func (s Suite) Unreadable() (paths []string) {
	for _, warning := range s.Warnings {
		paths = append(paths, warning.Path)
	}
	return paths
}

// Ready returns the cases that can run.
func Ready(cases []Case) []Case {
	return slices.DeleteFunc(slices.Clone(cases), func(c Case) bool { return c.Skipped != "" })
}

// Holds reports whether a path of the Pack is, or is in, the top-level evals folder of a Profile or Skill.
func Holds(name string) bool { return evals.Holds(name) }

// locate returns the path of a Unit's suite, in whatever letter case it was saved.
// If there is none, it returns where one would go, and fs.ErrNotExist.
func locate(pack fs.FS, unit skills.Unit) (string, error) {
	if unit == skills.ManifestUnit {
		return "", fs.ErrNotExist
	}
	found, names := string(unit), []string{folderName, fileName}
	for i, name := range names {
		entries, err := fs.ReadDir(pack, found)
		at := slices.IndexFunc(entries, func(e fs.DirEntry) bool {
			return strings.EqualFold(e.Name(), name) && e.IsDir() == (name == folderName)
		})
		if at < 0 {
			if err == nil {
				err = fs.ErrNotExist
			}
			return path.Join(found, path.Join(names[i:]...)), err
		}
		found = path.Join(found, entries[at].Name())
	}
	return found, nil
}

var errTooLarge = fmt.Errorf("a suite holds %d MiB at most; move long material into a case's files", maxSize>>20)

// readText stops just past maxSize.
func readText(pack fs.FS, source string) ([]byte, error) {
	file, err := pack.Open(source)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(bom.NewReader(file), maxSize+1))
}

// parse returns what a file lists as its cases.
func parse(text []byte) ([]any, error) {
	switch {
	case len(text) > maxSize:
		return nil, errTooLarge
	case !utf8.Valid(text):
		return nil, errors.New("it is not UTF-8; save it as that")
	}
	document, err := decode(text)
	if err != nil {
		return nil, err
	}
	entries, ok := entriesOf(document)
	if !ok {
		return nil, errors.New(`it holds no list of cases; write it as {"evals": [{"prompt": ..., "assertions": [...]}]}`)
	}
	return entries, nil
}

// Compare says what a change does to a suite. both is what to run on both versions: the
// cases as they were, and those that the change adds or makes able to run. weakened is the
// cases that it removes or alters. To move or rename a case does neither.
func Compare(before, after []Case) (both, weakened []Case) {
	type name struct{ source, id string }
	had, has := digests(before), digests(after)
	changed := map[name][]int{} // indexes of before
	for i, c := range before {
		if !has[c.digest] {
			changed[name{c.Source, c.ID}] = append(changed[name{c.Source, c.ID}], i)
		}
	}
	both = slices.Clone(before)
	for _, c := range after {
		if had[c.digest] {
			continue
		}
		earlier := changed[name{c.Source, c.ID}]
		if len(earlier) == 0 || c.unnamed {
			both = append(both, c)
			continue
		}
		if changed[name{c.Source, c.ID}] = earlier[1:]; before[earlier[0]].Skipped != "" {
			both[earlier[0]] = c
		}
	}
	for _, c := range both[:len(before)] {
		if !has[c.digest] {
			weakened = append(weakened, c)
		}
	}
	return both, weakened
}

func digests(cases []Case) map[[sha256.Size]byte]bool {
	set := map[[sha256.Size]byte]bool{}
	for _, c := range cases {
		set[c.digest] = true
	}
	return set
}

// A Draft is a case to save.
type Draft struct {
	Prompt     string    `json:"prompt"`
	History    []Message `json:"history,omitempty"`
	Assertions []string  `json:"assertions"`
}

// Append returns a Unit's suite file before and after d is added to it, with the next free
// number as its id. before is empty if the Unit has none. What is there keeps its layout.
func Append(pack fs.FS, unit skills.Unit, d Draft) (before, after skills.Files, err error) {
	source, err := locate(pack, unit)
	text := []byte("{\n  \"evals\": []\n}\n")
	if err == nil {
		before, err = skills.ReadUnits(pack, skills.Unit(source))
		text = before[source].Data
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	if text, err = appendTo(text, d); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", source, err)
	}
	return before, skills.Files{source: {Data: text, Executable: before[source].Executable}}, nil
}

func appendTo(file []byte, d Draft) ([]byte, error) {
	text := bom.TrimBytes(file)
	entries, err := parse(text)
	if err != nil {
		return nil, err
	}
	closing, indent := endOfList(text)
	if closing < 0 {
		return nil, errors.New(`it has no list to add to; put its cases in {"evals": [...]}`)
	}
	head := bytes.TrimRight(text[:closing], " \t\r\n")
	added := "\n" + indent + "  " + encode(struct {
		ID int `json:"id"`
		Draft
	}{freeID(entries), d}, indent+"  ", "  ") + indent
	if !bytes.HasSuffix(head, []byte("[")) {
		added = "," + added
	}
	if bytes.Contains(text, []byte("\r\n")) {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	if len(text)+len(added) > maxSize {
		return nil, errTooLarge
	}
	return slices.Concat(file[:len(file)-len(text)], head, []byte(added), text[closing:]), nil
}

func freeID(entries []any) int {
	taken := map[string]bool{}
	for _, entry := range entries {
		taken[asText(asObject(entry).first(idKeys...))] = true
	}
	id := len(entries) + 1
	for taken[fmt.Sprint(id)] {
		id++
	}
	return id
}

// endOfList returns the offset of the bracket that closes the cases of valid JSON, or -1, and how deep that list is indented.
func endOfList(text []byte) (closing int, indent string) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if opening, _ := decoder.Token(); opening == json.Delim('[') {
		return bytes.LastIndexByte(text, ']'), ""
	}
	for decoder.More() {
		key, _ := decoder.Token()
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			break
		}
		if isListKey(fmt.Sprint(key)) && value[0] == '[' {
			return int(decoder.InputOffset()) - 1, "  "
		}
	}
	return -1, ""
}
