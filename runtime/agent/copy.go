package agent

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"amux/gitops/guarded"
	"amux/gitops/refusal"
	"amux/gitops/workspace"
	"amux/skills"
)

// The most that a Task's copy of a workspace may hold, git's history aside.
const (
	maxCopyFiles = 200_000
	maxCopyBytes = 2 << 30
)

// A workspaceCopy makes a copy through which no write reaches the original.
type workspaceCopy struct {
	from *os.Root // its name is free of symbolic links
	to   string

	homeDir string
	home    fs.FileInfo // left out, wherever it turns up
}

func copyWorkspace(ctx context.Context, from, to, home string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	c := workspaceCopy{to: to}
	if c.homeDir, err = filepath.EvalSymlinks(home); err != nil {
		return err
	}
	if c.home, err = os.Stat(home); err != nil {
		return err
	}
	if c.from, err = os.OpenRoot(from); err != nil {
		return err
	}
	defer c.from.Close()
	if err := c.measure(ctx); err != nil {
		return err
	}
	return c.walk(ctx, c.copy)
}

// walk skips files that are removed while it runs, and does not enter git's folders. It also skips a folder that
// a .git leads to: the copy's .git is made anew, so nothing would keep that one from a member.
func (c workspaceCopy) walk(ctx context.Context, visit func(name string, info fs.FileInfo) error) error {
	repositories := guarded.Open(c.from.Name(), false)
	return fs.WalkDir(c.from.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil && os.SameFile(info, c.home):
			return fs.SkipDir
		case err == nil && info.IsDir() && !repositories.Guards(info.Name()) && repositories.Covers(filepath.Join(c.from.Name(), name)):
			return fs.SkipDir
		case err == nil:
			err = visit(name, info)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err == nil && info.IsDir() && info.Name() == ".git":
			return fs.SkipDir
		}
		return err
	})
}

func (c workspaceCopy) measure(ctx context.Context) error {
	files, bytes := 0, int64(0)
	return c.walk(ctx, func(_ string, info fs.FileInfo) error {
		if files, bytes = files+1, bytes+info.Size(); files > maxCopyFiles || bytes > maxCopyBytes {
			return refusal.New(refusal.TooLarge,
				"the workspace holds more than %d files or %d GiB, which is too much to copy; choose a smaller one, or the isolation fresh",
				maxCopyFiles, maxCopyBytes>>30)
		}
		return nil
	})
}

// copy leaves out sockets, FIFOs and devices.
func (c workspaceCopy) copy(name string, info fs.FileInfo) error {
	to := filepath.Join(c.to, name)
	switch {
	case info.Name() == ".git":
		return c.copyRepository(filepath.Join(c.from.Name(), name), to)
	case info.IsDir():
		return os.MkdirAll(to, 0o700)
	case info.Mode()&fs.ModeSymlink != 0:
		return c.link(name, to)
	case !info.Mode().IsRegular():
		return nil
	}
	original, err := c.from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer original.Close()
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, original)
	return errors.Join(err, file.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// link points a link at the copy of its target. One that leads outside, or nowhere, is left out.
func (c workspaceCopy) link(name, to string) error {
	path := filepath.Join(c.from.Name(), name)
	target, err := filepath.EvalSymlinks(path)
	if inside := err == nil && (location{target}).within(c.from.Name()); !inside {
		return nil
	}
	text, err := os.Readlink(path)
	if err == nil && !filepath.IsLocal(text) {
		text, err = filepath.Rel(filepath.Dir(path), target)
	}
	if err != nil {
		return err
	}
	return os.Symlink(text, to)
}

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
	return errors.Join(err, copyMatching(shared, to, "refs", "reftable", "packed-refs", "shallow", "info"),
		copyMatching(own, to, "HEAD", "index", "sharedindex.*"))
}

// borrowObjects lets git find the objects of from in to. No repository may borrow from amux's
// home, so those of a workspace that amux keeps there are copied.
func (c workspaceCopy) borrowObjects(from, to string) error {
	folders, err := workspace.ObjectFolders(from, c.from.Name(), c.homeDir)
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
