package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"amux/skills"
)

// files are the folders that the model may read, and the one that it may not.
type files struct{ workspace, skills, home string }

// A place is a path in the workspace, or in one Skill.
type place struct {
	Path  string `json:"path"`
	Skill string `json:"skill"`
}

// A tree is an open folder that no path leads out of.
type tree struct {
	*os.Root
	home fs.FileInfo // hidden wherever it turns up; nil if there is none
}

// open returns the tree that holds p, and p's name in it, free of symbolic links.
func (f files) open(p place) (tree, string, error) {
	p, err := f.withoutPlaceholder(p)
	if err != nil {
		return tree{}, "", err
	}
	dir, title := f.workspace, "the workspace"
	if p.Skill != "" {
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
	name, ok := t.resolve(cmp.Or(p.Path, "."))
	if !ok { // one answer for missing and forbidden, which tells nothing about the outside
		return tree{}, "", errors.Join(fmt.Errorf("%s has no %q that you may read; list_files shows what there is, and for a Skill's file, give skill", title, p.Path), root.Close())
	}
	return t, name, nil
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
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.Name(), path)
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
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
	file, err := t.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a regular file; list_files shows a folder", name), file.Close())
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
		case entry.IsDir() && (entry.Name() == ".git" || !t.visible(path)):
			return fs.SkipDir
		}
		return visit(path, entry)
	})
}
