package interop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"amux/skills"
	"amux/skills/internal/frontmatter"
)

// A listing is what a walk of a Source found, before any of it is read.
type listing struct {
	Source

	deep bool // it looks inside Skills too

	folders    []folder // of Skills
	profiles   []folder
	documents  []document
	suites     []string // of saved tests, outside every Skill
	unreadable []*item
	installed  plugins
	links      links
	entries    int
}

type file struct {
	path  string // as it is shown: in its folder, or else in the Source
	from  string // where its content is in the Source, which differs for a link
	entry fs.DirEntry
}

// A document is a file outside every Skill that may be a subagent.
type document struct {
	file

	// expected means that the file's name or location marks it as a subagent, whatever its
	// front matter says.
	expected bool
}

func search(ctx context.Context, source Source, deep bool) (*listing, error) {
	s := &listing{Source: source, deep: deep, installed: plugins{}, links: newLinks()}
	entry, err := s.locate()
	switch {
	case err != nil:
		return nil, err
	case entry.IsDir():
		err = s.walk(ctx, s.Path, false)
	case !entry.Type().IsRegular() || !isMarkdown(s.Path) && !isTOML(s.Path):
		err = fmt.Errorf(
			"%s is not a folder, a Markdown or TOML file, or a .zip or .skill archive; unpack any other archive first", s.Path)
	case strings.EqualFold(entry.Name(), skillFile) && !s.amongAgents(s.Path):
		err = s.loneSkill(ctx, entry)
	default:
		s.documents = []document{{file{s.Path, s.Path, entry}, true}}
	}
	if err == nil {
		err = s.placeSuites(ctx)
	}
	s.documents = s.links.apply(s.documents)
	return s, err
}

// locate replaces s.Path with the path that it leads to.
func (s *listing) locate() (fs.DirEntry, error) {
	if !fs.ValidPath(s.Path) {
		return nil, fmt.Errorf("%q is not a path inside the source; write it from the source's root, without \"..\"", s.Path)
	}
	target, err := s.resolve(s.Path, ".")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the source has no %s; check the path", s.Path)
	} else if err != nil {
		return nil, fmt.Errorf("%s %w", s.Path, err)
	}
	s.Path = target.from
	return target.entry, nil
}

// loneSkill handles a path that names a SKILL.md. The rest of its folder is included only if
// the folder has the Skill's name, because a downloaded file may sit among unrelated ones.
func (s *listing) loneSkill(ctx context.Context, entry fs.DirEntry) error {
	dir := path.Dir(s.Path)
	name := s.declaredName(file{s.Path, s.Path, entry})
	if name != "" && !alike(name, s.base(dir)) && !strings.EqualFold(s.base(dir), "skill") {
		main := file{entry.Name(), s.Path, entry}
		s.folders = []folder{{dir: dir, name: name, main: main, files: []file{main}}}
		return nil
	}
	s.Path = dir
	return s.takeSkill(ctx, dir, entry.Name())
}

// walk looks for Skills, Profiles and subagents under dir. With inSkill set, a file
// counts as a subagent only if it is in an agents folder.
func (s *listing) walk(ctx context.Context, dir string, inSkill bool) error {
	entries, err := fs.ReadDir(s.FS, dir)
	if err != nil && dir != s.Path {
		s.addUnreadable(dir, unreadable(err))
		return nil
	} else if err != nil {
		return err
	}
	if err := s.count(ctx, entries); err != nil || dir != s.Path && isEnvironment(entries) {
		return err
	}
	if main := findFile(entries, skillFile); main != nil {
		if main.Type().IsRegular() || s.linksToOwnFile(dir, entries) {
			if err := s.takeSkill(ctx, dir, skillFile); err != nil || !s.deep {
				return err
			}
		}
		inSkill = true
	} else if s.isProfile(dir, entries) {
		f, err := s.listFolder(ctx, dir, profileFile)
		s.profiles = append(s.profiles, f)
		return err
	}

	folders, documents, unreadable := len(s.folders), len(s.documents), len(s.unreadable)
	for _, entry := range entries {
		if err := s.visit(ctx, path.Join(dir, entry.Name()), entry, inSkill); err != nil {
			return err
		}
	}

	// Where case does not matter, agents load a skill.md too.
	at := slices.IndexFunc(entries,
		func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), skillFile) && e.Type().IsRegular() })
	if at >= 0 && !inSkill && len(s.folders) == folders {
		if name := path.Join(dir, entries[at].Name()); alike(s.declaredName(file{name, name, entries[at]}), s.base(dir)) {
			s.documents, s.unreadable = s.documents[:documents], s.unreadable[:unreadable]
			return s.takeSkill(ctx, dir, entries[at].Name())
		}
	}
	return nil
}

// visit looks at one entry of a folder that is not a Skill's.
func (s *listing) visit(ctx context.Context, name string, entry fs.DirEntry, inSkill bool) error {
	switch base := entry.Name(); {
	case base == ".git" || debris(entry) != "":
	case entry.IsDir():
		return s.walk(ctx, name, inSkill)
	case entry.Type()&fs.ModeSymlink != 0:
		return s.visitLink(ctx, name)
	case !entry.Type().IsRegular():
		if isMarkdown(name) || s.mayBeFolder(name) {
			s.addUnreadable(name, notAFile)
		}
	case (isMarkdown(name) || isTOML(name)) && (!inSkill || s.amongAgents(name)):
		s.documents = append(s.documents, document{file{name, name, entry}, s.marksAgent(name)})
	case isSuite(name) && !inSkill:
		s.suites = append(s.suites, name)
	case base == pluginsFile:
		data, _ := s.readDocument(file{name, name, entry}) // without it, the highest version wins
		s.installed.add(path.Dir(name), data)
	default:
		if reason := s.unsupported(file{name, name, entry}); reason != "" {
			s.addUnreadable(name, reason)
		}
	}
	return nil
}

func (s *listing) takeSkill(ctx context.Context, dir, main string) error {
	f, err := s.listFolder(ctx, dir, main)
	s.folders = append(s.folders, f)
	return err
}

// count returns an error if the walk is cancelled or has seen too many entries. A small git
// repository can describe an enormous tree.
func (s *listing) count(ctx context.Context, entries []fs.DirEntry) error {
	if s.entries += len(entries); s.entries > maxEntries {
		return errTooManyFiles
	}
	return context.Cause(ctx)
}

// addUnreadable records an unreadable path that might have been a Skill or a subagent.
func (s *listing) addUnreadable(at, reason string) {
	written := stem(at)
	if path.Base(at) == skillFile {
		written = s.base(path.Dir(at))
	}
	name, _ := skills.NameFrom(written)
	s.unreadable = append(s.unreadable, &item{name: name, path: at, fault: &Skip{at, reason}})
}

// declaredName returns the name in a file's front matter, or "".
func (s Source) declaredName(f file) string {
	data, _ := s.readDocument(f) // whoever takes the file reports its faults
	return declaredName(data)
}

func declaredName(data []byte) string {
	doc, err := frontmatter.Parse(data)
	if err != nil {
		return ""
	}
	return doc.Text("name")
}

// mayBeFolder guesses from its path whether a link or a submodule stands for a folder.
func (s Source) mayBeFolder(name string) bool {
	return path.Ext(path.Base(name)[1:]) == "" || s.base(path.Dir(name)) == "skills"
}

// findFile returns the entry of that name, unless it is a folder.
func findFile(entries []fs.DirEntry, name string) fs.DirEntry {
	if at := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name && !e.IsDir() }); at >= 0 {
		return entries[at]
	}
	return nil
}

// within reports whether name is dir, or is under it.
func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }
func isTOML(name string) bool     { return strings.EqualFold(path.Ext(name), ".toml") }

const notAFile = "is a submodule or a special file; import a submodule from its own URL"

func unreadable(err error) string {
	return fmt.Sprintf("cannot be read (%v); make it readable and import it again", err)
}
