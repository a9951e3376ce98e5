package agent

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"amux/gitops"
	"amux/skills"
)

// worktreeOverride ends a copied config, and so outranks whatever it says about the original's files.
const worktreeOverride = "\n[core]\n\tbare = false\n\tworktree = ..\n"

// copyRepository makes a repository of its own out of a .git, which may be a
// file or a link that leads to the real one. It borrows the original's objects,
// which git only reads, and has neither its hooks nor its other worktrees.
func (c workspaceCopy) copyRepository(dotGit, to string) error {
	own := follow(dotGit, filepath.Dir(dotGit), "gitdir: ", dotGit)
	shared, err := filepath.EvalSymlinks(follow(filepath.Join(own, "commondir"), own, "", own))
	if err != nil {
		return err
	}
	if shared != dotGit && under(c.home, shared) {
		return nil
	}
	config, ok := repositoryConfig(shared)
	if !ok {
		return nil
	}
	err = errors.Join(
		os.MkdirAll(filepath.Join(to, "refs"), 0o700),
		c.borrowObjects(filepath.Join(shared, "objects"), filepath.Join(to, "objects")),
		os.WriteFile(filepath.Join(to, "config"), append(config, worktreeOverride...), 0o600),
	)
	return errors.Join(err, copyMatching(shared, to, "refs", "reftable", "packed-refs", "shallow", "info"), copyMatching(own, to, "HEAD", "index", "sharedindex.*"))
}

// borrowObjects lets git find the objects of from in to. No repository may borrow from amux's
// home, so those of a workspace that amux keeps there are copied.
func (c workspaceCopy) borrowObjects(from, to string) error {
	folders, err := gitops.ObjectFolders(from, c.from.Name(), c.homeDir)
	if err != nil {
		return err
	}
	var alternates []byte
	for _, folder := range folders {
		if !under(c.home, folder) {
			alternates = append(alternates, folder+"\n"...)
		} else if err := c.copyObjects(folder, to); err != nil {
			return err
		}
	}
	return skills.Files{"info/alternates": {Data: alternates}}.Write(to)
}

// copyObjects opens from through the workspace, in case it has become a link since it was checked.
func (c workspaceCopy) copyObjects(from, to string) error {
	name, err := filepath.Rel(c.from.Name(), from)
	if err != nil {
		return err
	}
	root, err := c.from.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return copyFromRoot(root, to, "pack", "[0-9a-f][0-9a-f]")
}

// repositoryConfig reports false if git would not call dir a repository.
func repositoryConfig(dir string) (config []byte, ok bool) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, false
	}
	defer root.Close()
	_, noObjects := root.Lstat("objects")
	config, err = root.ReadFile("config")
	return config, errors.Join(noObjects, err) == nil
}

// follow returns the path that file holds after prefix, or otherwise if it holds none.
func follow(file, relativeTo, prefix, otherwise string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return otherwise
	}
	data, err := os.ReadFile(file)
	path, ok := strings.CutPrefix(strings.TrimSpace(string(data)), prefix)
	switch {
	case err != nil || !ok:
		return otherwise
	case filepath.IsAbs(path):
		return path
	}
	return filepath.Join(relativeTo, path)
}

func under(dir fs.FileInfo, path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, dir) {
			return true
		}
	}
	return false
}

// copyMatching copies the regular files at and below the names that match. It follows no
// link out of from, since a sandboxed agent could make one to a file that it may not read.
func copyMatching(from, to string, patterns ...string) error {
	root, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer root.Close()
	return copyFromRoot(root, to, patterns...)
}

func copyFromRoot(root *os.Root, to string, patterns ...string) (err error) {
	files := root.FS()
	for _, pattern := range patterns {
		names, _ := fs.Glob(files, pattern) // fails only for a bad pattern
		for _, name := range names {
			if _, err := root.Stat(name); err != nil {
				continue // a link that leads outside
			}
			err = errors.Join(err, fs.WalkDir(files, name, func(name string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.Type().IsRegular() || strings.HasSuffix(name, ".lock") {
					return err
				}
				return copyOut(root, name, filepath.Join(to, name))
			}))
		}
	}
	return err
}

func copyOut(root *os.Root, name, to string) error {
	original, err := root.Open(name)
	if err != nil {
		return err
	}
	defer original.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, original)
	return errors.Join(err, file.Close())
}
