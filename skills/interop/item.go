package interop

import (
	"fmt"
	"slices"
	"strings"

	"amux/skills"
)

// An item is one Skill, Profile or subagent, usable or not.
type item struct {
	name skills.Name // empty if none can be made of it
	// aliases are the other names that it answers to: its folder's or its file's, and declared.
	aliases  []skills.Name
	declared skills.Name // in a Skill's front matter
	unitOf   func(skills.Name) skills.Unit

	path  string // in the Source
	fault *Skip  // why it cannot be used
	// shadowed says that its only fault is that another has its name.
	shadowed bool
	doubt    string // what else it seems to be; if set, it is taken only when asked for by name
	// inAgentsFolder says that a subagent is where its tool keeps them.
	inAgentsFolder bool
	// folderDoubt is what its folder suggests that it is. It becomes doubt if another subagent is inAgentsFolder.
	folderDoubt string

	files    skills.Files // of a Skill or a Profile, by their path in a Pack
	subagent *subagent
	profile  *skills.Profile // as it takes effect in its own Pack
	// What to report about it if it is imported.
	omitted  []Skip
	dropped  []Skip // the files that it goes without, because each holds a key or is a Git LFS pointer
	warnings []skills.Warning
}

// named starts an item, and warns if its name has to differ from the written one.
func named(at, written string, unitOf func(skills.Name) skills.Unit) *item {
	name, ok := skills.NameFrom(written)
	it := &item{name: name, path: at, unitOf: unitOf}
	if !ok {
		it.refuse(at, "no name can be made of %.80q; give it one with a letter or a digit", written)
	} else if string(name) != written {
		it.warn(warnRenamed, "%.80q is not a valid name, so it is %s here", written, name)
	}
	return it
}

func (it *item) unit() skills.Unit { return it.unitOf(it.name) }

func (it *item) refuse(at, format string, args ...any) {
	it.fault = &Skip{at, fmt.Sprintf(format, args...)}
}

func (it *item) warn(code skills.WarningCode, format string, args ...any) {
	it.warnings = append(it.warnings, warning(code, it.unit(), format, args...))
}

func (it *item) alias(written string) {
	if name, ok := skills.NameFrom(written); ok && !it.answersTo(name) {
		it.aliases = append(it.aliases, name)
	}
}

func (it *item) declare(written string) {
	it.declared, _ = skills.NameFrom(written)
	it.alias(written)
}

func (it *item) answersTo(name skills.Name) bool {
	return it.name == name || slices.Contains(it.aliases, name)
}

// skillNames lists the Skills that an expert asks for.
func (it *item) skillNames() (names []skills.Name) {
	if it.profile != nil {
		return it.profile.Skills
	}
	for _, listed := range it.subagent.skills { // each may begin with its plugin's name and a colon
		name, _ := skills.NameFrom(listed[strings.LastIndexByte(listed, ':')+1:])
		names = append(names, name)
	}
	return names
}

// renamed returns a copy of it under another name. No file's content changes.
func (it *item) renamed(name skills.Name) *item {
	other := *it
	other.name, other.aliases, other.files, other.warnings = name, append(slices.Clip(it.aliases), it.name), skills.Files{}, nil
	move := func(at string) string { return string(other.unit()) + strings.TrimPrefix(at, string(it.unit())) }
	for at, file := range it.files {
		other.files[move(at)] = file
	}
	for _, w := range it.warnings {
		w.Path = move(w.Path)
		other.warnings = append(other.warnings, w)
	}
	return &other
}

// adopt returns items with each under the alias by which the library knows it, if there is one.
// A Skill must keep its name there, even if this amux would choose another.
func adopt(items []*item, known func(skills.Name) bool) []*item {
	taken := map[skills.Name]bool{}
	for _, it := range items {
		taken[it.name] = true
	}
	adopted := slices.Clone(items)
	for i, it := range items {
		at := slices.IndexFunc(it.aliases, func(alias skills.Name) bool { return !taken[alias] && known(alias) })
		if at >= 0 && !known(it.name) {
			adopted[i], taken[it.aliases[at]] = it.renamed(it.aliases[at]), true
		}
	}
	return adopted
}

func alike(a, b string) bool {
	first, ok := skills.NameFrom(a)
	second, _ := skills.NameFrom(b)
	return ok && first == second
}
