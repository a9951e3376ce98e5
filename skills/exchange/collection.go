// Package exchange translates between a Pack and the files that coding agents
// load: folders with a SKILL.md, and Claude Code's subagents.
//
// [Read] takes in a source once, and a [Collection] then says what it would add
// to any library. Nothing here writes to a library, or runs what it reads.
package exchange

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"amux/skills"
)

// The limits of one source.
const (
	maxEntries = 1_000_000 // files and folders that are visited
	maxBytes   = 1 << 30   // of everything that is kept
)

const skillFile = "SKILL.md"

// A Source is a tree of files that somebody else laid out.
type Source struct {
	FS   fs.FS
	Name string // of its root folder
	Path string // the folder or file to look at; "." is all of it
}

// A Skip is something that was left out.
type Skip struct {
	Path   string `json:"path"` // in the Source
	Reason string `json:"reason"`
}

// A Collection holds the Skills and subagents of a Source, in memory.
type Collection struct {
	name string // of the folder that was read
	// Both are in order of precedence, so of two with one name the first wins.
	skills, subagents []*item
	unreadable        []*item // paths that might have been a Skill or a subagent
}

// An item is one Skill or subagent, usable or not.
type item struct {
	name  skills.Name // empty if none can be made of it
	path  string      // in the Source
	fault *Skip       // why it cannot be used

	files    skills.Files // of a Skill, by their path in a Pack
	subagent *subagent
	// What to report about it if it is imported.
	omitted  []Skip
	warnings []skills.Warning
}

func (it *item) refuse(at, format string, args ...any) {
	it.fault = &Skip{at, fmt.Sprintf(format, args...)}
}

// Read finds and reads the Skills and subagents in source. If only is not empty, it reads just
// those names. It follows no symbolic link, and calls progress after each step.
func Read(ctx context.Context, source Source, only []skills.Name, progress func(done, total int)) (*Collection, error) {
	found, err := search(ctx, source)
	if err != nil {
		return nil, err
	}
	r := reader{Source: source, room: maxBytes, only: only}
	c := &Collection{name: source.base(source.Path), unreadable: r.picked(found.unreadable)}
	total := len(found.folders) + len(found.documents)
	for i := range total {
		if i < len(found.folders) {
			c.skills = append(c.skills, r.skill(found.folders[i]))
		} else {
			c.subagents = append(c.subagents, r.subagent(found.documents[i-len(found.folders)]))
		}
		if r.room < 0 {
			return nil, fmt.Errorf("the source holds more than the limit of %d GiB for one import; take a part of it with --path or --only", maxBytes>>30)
		} else if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		progress(i+1, total)
	}
	c.skills, c.subagents = dropRepeats(r.picked(c.skills)), dropRepeats(r.picked(c.subagents))
	return c, c.require(only)
}

// A reader turns what a search found into items.
type reader struct {
	Source

	only []skills.Name
	room int64 // how many more bytes it may keep
}

func (r *reader) wants(name skills.Name) bool {
	return len(r.only) == 0 || slices.Contains(r.only, name)
}

func (r *reader) picked(items []*item) []*item {
	return slices.DeleteFunc(items, func(it *item) bool { return it == nil || !r.wants(it.name) })
}

// base is the last element of a path of the Source.
func (s Source) base(name string) string {
	if name == "." {
		return s.Name
	}
	return path.Base(name)
}

// dropRepeats sorts items by precedence, and refuses an item if an earlier usable one has its
// name.
func dropRepeats(items []*item) []*item {
	slices.SortFunc(items, func(a, b *item) int {
		return cmp.Or(strings.Count(a.path, "/")-strings.Count(b.path, "/"), strings.Compare(a.path, b.path))
	})
	winners := map[string]*item{}
	for _, it := range items {
		if key := skills.Fold(string(it.name)); it.fault == nil && winners[key] == nil {
			winners[key] = it
		} else if it.fault == nil {
			it.refuse(it.path, "the name %s goes to %s; to have this one instead, import it with --path", it.name, winners[key].path)
		}
	}
	return items
}

// require returns an error if the Collection is empty, or lacks one of the names.
func (c *Collection) require(names []skills.Name) error {
	all := slices.Concat(c.skills, c.subagents, c.unreadable)
	for _, name := range names {
		if !slices.ContainsFunc(all, func(it *item) bool { return it.name == name }) {
			return fmt.Errorf("the source has no Skill or subagent named %s; import it without --only to see which there are", name)
		}
	}
	if len(all) == 0 {
		return fmt.Errorf("the source has no Skill and no subagent; name a folder that holds a %s, or Markdown files with a name and a description in their front matter", skillFile)
	}
	return nil
}

// named starts an item, and warns if its name has to differ from the written one.
func named(at, written string, unit func(skills.Name) skills.Unit) *item {
	name, ok := skills.NameFrom(written)
	it := &item{name: name, path: at}
	if !ok {
		it.refuse(at, "no name can be made of %.80q; give it one with a letter or a digit", written)
	} else if string(name) != written {
		it.warnings = append(it.warnings, warning(Renamed, unit(name), "%.80q is not a valid name, so it is %s here", written, name))
	}
	return it
}

// The warnings of an import, besides the Contract's.
const (
	Renamed      skills.WarningCode = "renamed"
	ToolsDropped skills.WarningCode = "tools_dropped"
	ModelDropped skills.WarningCode = "model_dropped"
	KeyDropped   skills.WarningCode = "key_dropped"
	SkillMissing skills.WarningCode = "skill_missing"
	SkillKept    skills.WarningCode = "skill_kept"
)

func warning(code skills.WarningCode, unit skills.Unit, format string, args ...any) skills.Warning {
	return skills.Warning{Code: code, Path: string(unit), Message: fmt.Sprintf(format, args...)}
}
