package exchange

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

	folders    []folder
	documents  []document
	unreadable []*item
	entries    int
}

// A folder is the folder of one Skill.
type folder struct {
	dir     string
	name    string // as written
	main    string // its SKILL.md, as it is spelled
	files   []file
	omitted []Skip
	err     error // if part of it could not be listed
}

type file struct {
	path  string // in the folder
	entry fs.DirEntry
}

// A document is a Markdown file outside every Skill.
type document struct {
	file

	// expected means that the file's location marks it as a subagent, whatever its front matter
	// says.
	expected bool
}

func search(ctx context.Context, source Source) (*listing, error) {
	s := &listing{Source: source}
	info, err := s.locate()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		err = s.walk(ctx, s.Path, false)
	case !info.Mode().IsRegular() || !isMarkdown(s.Path):
		err = fmt.Errorf("%s is not a folder or a Markdown file; unpack an archive first", s.Path)
	case strings.EqualFold(info.Name(), skillFile) && !s.amongAgents(s.Path):
		err = s.loneSkill(ctx, fs.FileInfoToDirEntry(info))
	default:
		s.documents = []document{{file{s.Path, fs.FileInfoToDirEntry(info)}, true}}
	}
	return s, err
}

// locate resolves s.Path one element at a time, so that it follows no symbolic link.
func (s *listing) locate() (info fs.FileInfo, err error) {
	if !fs.ValidPath(s.Path) {
		return nil, fmt.Errorf("%q is not a path inside the source; write it from the source's root, without \"..\"", s.Path)
	}
	at := "."
	for element := range strings.SplitSeq(s.Path, "/") {
		at = path.Join(at, element)
		if info, err = fs.Lstat(s.FS, at); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the source has no %s; check the path", at)
		} else if err != nil {
			return nil, err
		} else if info.Mode()&fs.ModeSymlink != 0 {
			return nil, fmt.Errorf("%s is a symbolic link, which amux never follows; name what it points to", at)
		}
	}
	return info, nil
}

// loneSkill handles a path that names a SKILL.md. The rest of its folder is included only if
// the folder has the Skill's name, because a downloaded file may sit among unrelated ones.
func (s *listing) loneSkill(ctx context.Context, entry fs.DirEntry) error {
	dir := path.Dir(s.Path)
	if name := s.declaredName(dir, entry); name != "" && !alike(name, s.base(dir)) {
		s.folders = []folder{{dir: dir, name: name, main: entry.Name(), files: []file{{entry.Name(), entry}}}}
		return nil
	}
	return s.takeFolder(ctx, dir, entry.Name())
}

// walk looks for Skills and subagents under dir. With inSkill set, a Markdown file counts as a
// subagent only if it is in an agents folder.
func (s *listing) walk(ctx context.Context, dir string, inSkill bool) error {
	entries, err := fs.ReadDir(s.FS, dir)
	if err != nil && dir != s.Path {
		s.addUnreadable(dir, unreadable(err))
		return nil
	} else if err != nil {
		return err
	}
	if err := s.count(ctx, entries); err != nil {
		return err
	}
	if at := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() == skillFile && !e.IsDir() }); at >= 0 {
		if entries[at].Type().IsRegular() {
			return s.takeFolder(ctx, dir, skillFile)
		}
		inSkill = true // repositories link a SKILL.md to the real one below it
	}

	folders, documents, unreadable := len(s.folders), len(s.documents), len(s.unreadable)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case entry.Name() == ".git" || entry.Name() == "node_modules":
		case entry.IsDir():
			if err := s.walk(ctx, name, inSkill); err != nil {
				return err
			}
		case !entry.Type().IsRegular():
			if isMarkdown(name) || s.mayBeFolder(name) {
				s.addUnreadable(name, irregular(entry))
			}
		case isMarkdown(name) && (!inSkill || s.amongAgents(name)):
			s.documents = append(s.documents, document{file{name, entry}, s.amongAgents(name)})
		}
	}

	// Where case does not matter, agents load a skill.md too.
	at := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), skillFile) && e.Type().IsRegular() })
	if at >= 0 && len(s.folders) == folders && alike(s.declaredName(dir, entries[at]), s.base(dir)) {
		s.documents, s.unreadable = s.documents[:documents], s.unreadable[:unreadable]
		return s.takeFolder(ctx, dir, entries[at].Name())
	}
	return nil
}

func (s *listing) takeFolder(ctx context.Context, dir, main string) error {
	f := folder{dir: dir, name: s.base(dir), main: main}
	err := s.list(ctx, &f, ".")
	s.folders = append(s.folders, f)
	return err
}

// list adds to f what is under one of its folders.
func (s *listing) list(ctx context.Context, f *folder, dir string) error {
	entries, err := fs.ReadDir(s.FS, path.Join(f.dir, dir))
	if err != nil {
		f.err = err
	}
	if err := s.count(ctx, entries); err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		omit := func(reason string) { f.omitted = append(f.omitted, Skip{path.Join(f.dir, name), reason}) }
		switch base := strings.ToLower(entry.Name()); {
		case base == ".git":
		case base == ".gitattributes" || base == ".gitmodules":
			omit("would change how git treats the library's files")
		case entry.IsDir() && base == "node_modules":
			omit("holds installed packages, which are no part of a Skill")
		case entry.IsDir():
			if err := s.list(ctx, f, name); err != nil {
				return err
			}
		case entry.Type().IsRegular():
			f.files = append(f.files, file{name, entry})
		default:
			omit(irregular(entry))
		}
	}
	return nil
}

// count returns an error if the walk is cancelled or has seen too many entries. A small git
// repository can describe an enormous tree.
func (s *listing) count(ctx context.Context, entries []fs.DirEntry) error {
	if s.entries += len(entries); s.entries > maxEntries {
		return fmt.Errorf("the source has more than the limit of %d files; take a part of it with --path", maxEntries)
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
func (s *listing) declaredName(dir string, entry fs.DirEntry) string {
	data, err := s.readDocument(file{path.Join(dir, entry.Name()), entry})
	if err != nil {
		return ""
	}
	doc, err := frontmatter.Parse(data)
	if err != nil {
		return ""
	}
	return doc.Text("name")
}

func (s Source) amongAgents(name string) bool {
	return strings.Contains(strings.ToLower("/"+s.Name+"/"+name), "/agents/")
}

// mayBeFolder guesses from its path whether a link or a submodule stands for a folder.
func (s Source) mayBeFolder(name string) bool {
	return path.Ext(path.Base(name)[1:]) == "" || s.base(path.Dir(name)) == "skills"
}

func alike(a, b string) bool {
	first, ok := skills.NameFrom(a)
	second, _ := skills.NameFrom(b)
	return ok && first == second
}

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

// stem is a file's name without .md.
func stem(name string) string {
	if isMarkdown(name) {
		name = name[:len(name)-len(".md")]
	}
	return name[strings.LastIndexByte(name, '/')+1:]
}

func irregular(entry fs.DirEntry) string {
	if entry.Type()&fs.ModeSymlink != 0 {
		return "is a symbolic link, which amux never follows; replace it with a copy of what it points to"
	}
	return "is a submodule or a special file; import a submodule from its own URL"
}

func unreadable(err error) string {
	return fmt.Sprintf("cannot be read (%v); make it readable and import it again", err)
}
