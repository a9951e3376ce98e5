package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"amux/gitops/guarded"
	"amux/skills"
)

const maxLinks = 40 // on the way to one file, as in the kernel

// files are the folders that the model may read, and the one that it may not.
type files struct {
	workspace, skills, home string
	member                  bool     // the workspace's .env files and .git are hidden too
	session                 []string // the Session's own folders, whose files go by their absolute paths
}

func filesOf(setup Setup, workspace string) files {
	return files{workspace: workspace, skills: setup.SkillsDir, home: setup.Home, member: setup.Member, session: setup.SessionDirs}
}

// OpenFile opens a regular file of the workspace or of the Session, if read_file would.
func OpenFile(setup Setup, workspace, path string) (*os.File, error) {
	t, name, err := filesOf(setup, workspace).open(place{Path: path})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	return t.openFile(name)
}

// A place is a path in the workspace, or in one Skill.
type place struct {
	Path  string `json:"path"`
	Skill string `json:"skill"`
}

// A tree is an open folder that no path leads out of.
type tree struct {
	*os.Root
	home    fs.FileInfo     // hidden wherever it turns up; nil if there is none
	secrets *guarded.Folder // what it covers is hidden; nil if nothing is
}

// open returns the tree that holds p, and p's name in it, free of symbolic links.
func (f files) open(p place) (tree, string, error) {
	p, err := f.withoutPlaceholder(p)
	if err != nil {
		return tree{}, "", err
	}
	dir, title := f.workspace, "the workspace"
	holds := func(dir string) bool { return strings.HasPrefix(filepath.Clean(p.Path)+"/", dir+"/") }
	if at := slices.IndexFunc(f.session, holds); at >= 0 {
		dir, title = f.session[at], "the Session's folder"
	} else if p.Skill != "" {
		name, err := skills.ParseName(p.Skill)
		if err != nil {
			return tree{}, "", err
		}
		dir, title = filepath.Join(f.skills, string(name)), "the Skill "+p.Skill
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return tree{}, "", fmt.Errorf("%s does not exist", title)
	}
	root, err := os.OpenRoot(resolved)
	if err != nil {
		return tree{}, "", fmt.Errorf("open %s: %w", title, err)
	}
	t := tree{Root: root}
	t.home, _ = os.Stat(f.home) // a home that is not there needs no hiding
	if f.member && dir == f.workspace {
		t.secrets = new(guarded.Open(resolved, true))
	}
	if t.hides(p.Path) {
		return tree{}, "", errors.Join(errKeptBack(p.Path), root.Close())
	}
	name, ok := t.resolve(cmp.Or(p.Path, "."))
	if !ok { // one answer for missing and forbidden, which tells nothing about the outside
		return tree{}, "", errors.Join(fmt.Errorf("%s has no %q that you may read; list_files shows what there is, and for a Skill's file, give skill",
			title, p.Path), root.Close())
	}
	return t, name, nil
}

func errKeptBack(path string) error {
	return fmt.Errorf("%q may hold secrets, as .env files and .git do, so only an owner's turn can use it; go on without it", path)
}

// hides goes by the path as it is written, and follows no link.
func (t tree) hides(path string) bool {
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.Name(), path)
	}
	return t.secrets != nil && t.secrets.Covers(filepath.Clean(path))
}

// hidesLink reports whether the way to path leads over a link with a hidden name. It counts them in links.
func (t tree) hidesLink(path string, links *int) bool {
	for ; t.secrets != nil && path != filepath.Dir(path); path = filepath.Dir(path) {
		target, err := os.Readlink(path)
		if err != nil {
			continue
		}
		dir, err := filepath.EvalSymlinks(filepath.Dir(path))
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		if *links++; err != nil || *links > maxLinks ||
			t.hides(filepath.Join(dir, filepath.Base(path))) || t.hidesLink(filepath.Clean(target), links) {
			return true
		}
	}
	return false
}

// withoutPlaceholder resolves a path that a Skill writes as {baseDir}/x. If p names no Skill,
// it means the only one that has such a file.
func (f files) withoutPlaceholder(p place) (place, error) {
	inSkill, found := skills.CutSkillFolder(p.Path)
	if !found || p.Skill != "" {
		return place{inSkill, p.Skill}, nil
	}
	entries, _ := os.ReadDir(f.skills) // an expert with no Skills has no such folder
	entries = slices.DeleteFunc(entries, func(skill fs.DirEntry) bool {
		_, err := os.Lstat(filepath.Join(f.skills, skill.Name(), inSkill))
		return !filepath.IsLocal(cmp.Or(inSkill, ".")) || err != nil
	})
	if len(entries) != 1 {
		return p, fmt.Errorf("%q is in the folder of a Skill; give that Skill's name as skill", p.Path)
	}
	return place{inSkill, entries[0].Name()}, nil
}

// resolve follows links first, because one may lead into the home without leaving the tree.
func (t tree) resolve(path string) (name string, ok bool) {
	if path = filepath.Clean(path); !filepath.IsAbs(path) {
		path = filepath.Join(t.Name(), path)
	}
	if t.hidesLink(path, new(0)) {
		return "", false
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil || t.hides(path) {
		return "", false
	}
	if name, err = filepath.Rel(t.Name(), path); err != nil || !filepath.IsLocal(name) {
		return "", false
	}
	for above := name; t.visible(above); above = filepath.Dir(above) {
		if above == "." {
			return name, true
		}
	}
	return "", false
}

// visible goes by identity, not by name, as some file systems ignore case.
func (t tree) visible(name string) bool {
	info, err := t.Lstat(name)
	return err == nil && !os.SameFile(info, t.home)
}

// openFile opens a regular file, and does not wait for a FIFO's writer to find out.
func (t tree) openFile(name string) (*os.File, error) {
	file, err := t.openDirectly(name)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a regular file; list_files shows a folder", name), file.Close())
	}
	return file, nil
}

// openDirectly follows no link. A script may have put one in the way since name was resolved.
func (t tree) openDirectly(name string) (*os.File, error) {
	file, err := t.Open(".")
	if err != nil {
		return nil, err
	}
	for part := range strings.SplitSeq(name, "/") {
		fd, err := unix.Openat(int(file.Fd()), part, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		_ = file.Close() // it was only read
		if err != nil {
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
		file = os.NewFile(uintptr(fd), name)
	}
	return file, nil
}

// walk visits what is below name, in order. It follows no link, and leaves out
// the home, git's own folders and whatever it may not read.
func (t tree) walk(name string, visit func(name string, entry fs.DirEntry) error) error {
	return fs.WalkDir(t.FS(), name, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && path == name:
			return err
		case err != nil, entry.IsDir() && path == name:
			return nil
		case entry.IsDir() && (entry.Name() == ".git" || !t.visible(path) || t.hides(path)):
			return fs.SkipDir
		case t.hides(path):
			return nil
		}
		return visit(path, entry)
	})
}
