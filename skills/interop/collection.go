// Package interop translates between a Pack and the files that coding agents
// load: folders with a SKILL.md, and the subagents of Claude Code and its peers.
//
// [Read] takes in a source once, and a [Collection] then says what it would add
// to any library. Nothing here writes to a library, or runs what it reads.
package interop

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"amux/skills"
)

// The limits of one source.
const (
	maxEntries = 1_000_000 // files and folders that are visited
	maxBytes   = 1 << 30   // of everything that is kept
)

var (
	errTooManyFiles = fmt.Errorf("the source has more than the limit of %d files; take a part of it with --path", maxEntries)
	errTooManyBytes = fmt.Errorf(
		"the source holds more than the limit of %d GiB for one import; take a part of it with --path or --only", maxBytes>>30)
)

const skillFile = "SKILL.md"

// A Source is a tree of files that somebody else laid out.
type Source struct {
	FS   fs.FS
	Name string // of its root folder
	// Path is the folder or file to look at; "." is all of it. It may lead into a .zip or .skill archive.
	Path string
	// Dir is where FS is on this machine, if it is a folder there. It gives meaning to absolute links.
	Dir string
	// Packaged says that Name is that of a repository or an archive, which need not be a Skill's.
	Packaged bool
}

// A Skip is something that was left out.
type Skip struct {
	Path   string `json:"path"` // in the Source
	Reason string `json:"reason"`
}

// A Collection holds the Skills, Profiles and subagents of a Source, in memory.
type Collection struct {
	// Both are in order of precedence, so of two with one name the first wins.
	skills, experts []*item
	unreadable      []*item // paths that might have been a Skill or a subagent

	oneFile bool          // the Source is one subagent's file
	only    []skills.Name // what was asked for by name
}

// Read finds and reads the Skills, Profiles and subagents in source. If only is not empty, it reads
// just those names. It follows no symbolic link out of source.Path, and calls progress after each step.
func Read(ctx context.Context, source Source, only []skills.Name, progress func(done, total int)) (*Collection, error) {
	source, closeArchive, err := source.inArchive(len(only) == 0)
	if err != nil {
		return nil, err
	}
	defer closeArchive()
	c, r := &Collection{only: only}, reader{room: maxBytes, only: only, progress: progress}
	if r.listing, err = search(ctx, source, false); err != nil {
		return nil, err
	}
	if err := r.readInto(ctx, c); err != nil {
		return nil, err
	}
	if r.only = c.lacking(only); len(r.only) > 0 { // it may be inside another Skill
		if r.listing, err = search(ctx, source, true); err != nil {
			return nil, err
		}
		if err := r.readInto(ctx, c); err != nil {
			return nil, err
		}
	}
	if lacking := c.lacking(only); len(lacking) > 0 {
		return nil, fmt.Errorf(
			"the source has no Skill or subagent named %s; import it without --only to see which there are", lacking[0])
	} else if len(c.skills)+len(c.experts)+len(c.unreadable) == 0 {
		return nil, fmt.Errorf("the source has no Skill and no subagent; name a folder that holds a %s, "+
			"or Markdown files with a name and a description in their front matter", skillFile)
	}
	c.oneFile = len(r.documents) == 1 && r.documents[0].path == r.Path
	doubtStrays(c.experts)
	c.skills, c.experts = r.dropRepeats(c.skills), r.dropRepeats(c.experts)
	return c, nil
}

// A reader turns what a search found into items.
type reader struct {
	*listing

	only     []skills.Name
	room     int64 // how many more bytes it may keep
	progress func(done, total int)
}

func (r *reader) readInto(ctx context.Context, c *Collection) error {
	var found Collection
	profiles := len(r.folders)
	documents := profiles + len(r.profiles)
	total := documents + len(r.documents)
	for i := range total {
		switch {
		case i < profiles:
			found.skills = append(found.skills, r.skill(r.folders[i]))
		case i < documents:
			found.experts = append(found.experts, r.profile(r.profiles[i-profiles]))
		default:
			found.experts = append(found.experts, r.subagent(r.documents[i-documents]))
		}
		if r.room < 0 {
			return errTooManyBytes
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		r.progress(i+1, total)
	}
	c.skills = append(c.skills, r.picked(found.skills)...)
	c.experts = append(c.experts, r.picked(found.experts)...)
	c.unreadable = append(c.unreadable, r.picked(r.unreadable)...)
	return nil
}

func (r *reader) wants(it *item) bool {
	return len(r.only) == 0 || slices.ContainsFunc(r.only, it.answersTo)
}

// picked returns the items that are wanted. An alias counts only if no item has that very name.
func (r *reader) picked(items []*item) []*item {
	items = slices.DeleteFunc(items, func(it *item) bool { return it == nil })
	if len(r.only) == 0 {
		return items
	}
	aliases := slices.DeleteFunc(slices.Clone(r.only), func(name skills.Name) bool { return best(items, name) != nil })
	return slices.DeleteFunc(items, func(it *item) bool {
		return !slices.Contains(r.only, it.name) && !slices.ContainsFunc(aliases, it.answersTo)
	})
}

// lacking returns those of the names that nothing answers to.
func (c *Collection) lacking(names []skills.Name) []skills.Name {
	all := slices.Concat(c.skills, c.experts, c.unreadable)
	return slices.DeleteFunc(slices.Clone(names), func(name skills.Name) bool {
		return slices.ContainsFunc(all, func(it *item) bool { return it.answersTo(name) })
	})
}

func (c *Collection) askedFor(it *item) bool { return slices.ContainsFunc(c.only, it.answersTo) }

// base is the last element of a path of the Source.
func (s Source) base(name string) string {
	if name == "." {
		return s.Name
	}
	return path.Base(name)
}

// The warnings of an import, besides the Contract's.
const (
	warnRenamed         skills.WarningCode = "renamed"
	warnToolsDropped    skills.WarningCode = "tools_dropped"
	warnModelDropped    skills.WarningCode = "model_dropped"
	warnKeyDropped      skills.WarningCode = "key_dropped"
	warnSkillMissing    skills.WarningCode = "skill_missing"
	warnSkillKept       skills.WarningCode = "skill_kept"
	warnDelegateDropped skills.WarningCode = "delegate_dropped"
	warnNestedSkills    skills.WarningCode = "nested_skills"
	warnNestedSubagents skills.WarningCode = "nested_subagents"
)

func warning(code skills.WarningCode, unit skills.Unit, format string, args ...any) skills.Warning {
	return skills.Warning{Code: code, Path: string(unit), Message: fmt.Sprintf(format, args...)}
}
