package interop

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"amux/skills"
	"amux/skills/bom"
)

const manifestFile, profileFile, promptFile = "pack.yaml", "profile.yaml", "prompt.md"

// A profile is the profile.yaml of an expert that is made of a subagent.
type profile struct {
	Description string        `yaml:"description"`
	Skills      []skills.Name `yaml:"skills,omitempty,flow"`
	Models      []string      `yaml:"models,omitempty,flow"`
	// Permission is always written, since a Pack's default may be higher.
	Permission skills.Permission `yaml:"permission"`
	Export     skills.Export     `yaml:"export,omitempty"`

	profileOnlyKeys `yaml:",inline"`
}

// profileOnlyKeys are the keys of a profile.yaml that a subagent's file cannot express.
type profileOnlyKeys struct {
	Agent     yaml.Node `yaml:"agent,omitempty"`
	Delegates yaml.Node `yaml:"delegates,omitempty"`
	Settings  yaml.Node `yaml:"settings,omitempty"`
	Labels    yaml.Node `yaml:"labels,omitempty"`

	Scripts    yaml.Node `yaml:"scripts,omitempty"`
	Secrets    yaml.Node `yaml:"secrets,omitempty"`
	MCPServers yaml.Node `yaml:"mcp_servers,omitempty"`
}

func (p profile) files(name skills.Name, prompt []byte) skills.Files {
	dir := string(skills.ProfileUnit(name)) + "/"
	return skills.Files{dir + profileFile: {Data: encode(p)}, dir + promptFile: {Data: prompt}}
}

func encode(value any) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(value), encoder.Close()); err != nil {
		panic(err) // it is given only text, and YAML that has been parsed
	}
	return withEmoji(out.Bytes())
}

var escapedEmoji = regexp.MustCompile(`\\U0001F[0-9A-F]{3}`)

// withEmoji undoes the encoder's escapes of emoji, unless that changes what the text means.
func withEmoji(encoded []byte) []byte {
	if !escapedEmoji.Match(encoded) {
		return encoded
	}
	readable := escapedEmoji.ReplaceAllFunc(encoded, func(escape []byte) []byte {
		emoji, _ := strconv.Unquote(`"` + string(escape) + `"`) // Go has the same escape
		return []byte(emoji)
	})
	var before, after any
	if yaml.Unmarshal(encoded, &before) != nil || yaml.Unmarshal(readable, &after) != nil || !reflect.DeepEqual(before, after) {
		return encoded
	}
	return readable
}

// isProfile reports whether dir is the folder of an expert of a Pack.
func (s Source) isProfile(dir string, entries []fs.DirEntry) bool {
	if findFile(entries, profileFile) == nil {
		return false
	}
	_, inPack := s.manifestOf(dir)
	return inPack || findFile(entries, promptFile) != nil
}

// manifestOf finds the pack.yaml of a Profile's folder.
func (s Source) manifestOf(dir string) (file, bool) {
	found, err := s.resolve(path.Join(dir, "../..", manifestFile), ".")
	return found, err == nil && path.Base(path.Dir(dir)) == "profiles"
}

// profile names an expert of a Pack, and reads it if it is wanted.
func (r *reader) profile(f folder) *item {
	it := named(f.dir, f.name, skills.ProfileUnit)
	if it.fault != nil || !r.wants(it) {
		return it
	}
	manifest := []byte("format: 1\n")
	if found, ok := r.manifestOf(f.dir); ok {
		var err error
		if manifest, err = r.readDocument(found); err != nil {
			it.refuse(f.dir, "its %s %v", manifestFile, err)
			return it
		}
	}
	// The manifest comes first: the rules of this amux may not apply to a Pack of a newer format.
	alone := skills.Files{manifestFile: {Data: manifest}}
	if _, report := skills.Load(alone.FS()); !report.OK() {
		it.refuse(f.dir, "its %s cannot be used: %s", manifestFile, report.Findings[0].Message)
		return it
	}
	if r.readUnit(it, f, profileFile); it.fault == nil {
		maps.Copy(alone, it.files)
		pack, _ := skills.Load(alone.FS()) // it lacks only the Skills and the delegates
		effective, _ := pack.Profile(it.name)
		it.profile = &effective
	}
	return it
}

// putProfile copies an expert of a Pack, once its Skills have been put and every expert's name
// has been claimed. What the expert may do is never the Source's to say, so those keys come from kept.
func (p *planner) putProfile(it *item, kept profileOnlyKeys) {
	from, unit := it.profile, it.unit()
	p.Skipped, p.Warnings = append(p.Skipped, it.omitted...), append(p.Warnings, it.warnings...)
	p.labels[unit] = p.labels[unit].With(from.Labels)
	listed, part := p.pickSkills(it.name, it.skillNames())
	part.Subagent = it.name

	manifest := path.Join(string(unit), profileFile)
	keys := parseKeys(it.files[manifest].Data)
	setList(keys, "skills", from.Skills, listed)
	setList(keys, "delegates", from.Delegates, p.pickDelegates(it))
	setList(keys, "labels", skills.Labels(from.Labels).With(nil), p.labels[unit])
	if !kept.Agent.IsZero() {
		keys.set("agent", &kept.Agent)
	} else if from.Agent != "" && keys.find("agent") < 0 { // its own Pack's default
		keys.set("agent", from.Agent)
	}
	if keys.find("models") < 0 {
		setList(keys, "models", nil, from.Models)
	}
	if from.Permission != skills.ReadOnly {
		p.warn(warnToolsDropped, unit,
			"it had %s permission, and is read-only here; raise that if it needs more", from.Permission)
	}
	if from.Permission != skills.ReadOnly || keys.find("permission") < 0 {
		keys.set("permission", skills.ReadOnly)
	}
	for _, grant := range []struct {
		key  string
		kept *yaml.Node
	}{{"scripts", &kept.Scripts}, {"secrets", &kept.Secrets}, {"mcp_servers", &kept.MCPServers}} {
		if !grant.kept.IsZero() {
			keys.set(grant.key, grant.kept)
		} else if keys.remove(grant.key) {
			p.warn(warnKeyDropped, unit,
				"no import sets %s; if it should have that, add it in a change of its own", grant.key)
		}
	}

	maps.Copy(p.Files, it.files)
	if keys.changed {
		p.Files[manifest] = skills.File{Data: encode(&keys.document)}
	}
	p.Experts = append(p.Experts, Expert{it.name, part})
}

// pickDelegates keeps the delegates through which an expert gains nothing but an answer.
func (p *planner) pickDelegates(it *item) (picked []skills.Ref) {
	for _, ref := range it.profile.Delegates {
		own, inLibrary := p.into.Pack.Profile(ref.Name)
		plain := own.Permission == skills.ReadOnly && own.Scripts == skills.NoScripts &&
			len(own.Secrets)+len(own.MCPServers)+len(own.Labels) == 0
		switch {
		case ref.Namespace != skills.Local, p.arriving[ref.Name], inLibrary && plain, slices.Contains(p.delegated, ref):
			picked = append(picked, ref)
		case inLibrary:
			p.warn(warnDelegateDropped, it.unit(),
				"it may not run the library's %s, which has more access than an import is given", ref)
		default:
			p.warn(warnDelegateDropped, it.unit(), "its delegate %s is neither in this import nor in the library", ref)
		}
	}
	return picked
}

// profileKeys is a profile.yaml under edit. The edits keep its comments and the order of its keys.
type profileKeys struct {
	document yaml.Node
	changed  bool
}

// parseKeys reads a file that has passed the Contract.
func parseKeys(data []byte) *profileKeys {
	k := &profileKeys{}
	// The parser would take a comment's CRLF for two lines
	_ = yaml.Unmarshal(bytes.ReplaceAll(bom.TrimBytes(data), []byte("\r\n"), []byte("\n")), &k.document)
	return k
}

func (k *profileKeys) find(key string) int {
	for i, node := range k.document.Content[0].Content {
		if i%2 == 0 && node.Value == key {
			return i
		}
	}
	return -1
}

func (k *profileKeys) set(key string, value any) {
	root, node := k.document.Content[0], &yaml.Node{}
	_ = node.Encode(value) // it is given only text, and YAML that has been parsed
	if node.Kind == yaml.SequenceNode {
		node.Style = yaml.FlowStyle
	}
	if at := k.find(key); at >= 0 {
		root.Content[at+1] = node
	} else {
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, node)
	}
	k.changed = true
}

func (k *profileKeys) remove(key string) (found bool) {
	at, root := k.find(key), k.document.Content[0]
	if at >= 0 {
		root.Content, k.changed = slices.Delete(root.Content, at, at+2), true
	}
	return at >= 0
}

func setList[S ~[]E, E comparable](k *profileKeys, key string, old, list S) {
	if !slices.Equal(old, list) {
		k.set(key, list)
	}
}
