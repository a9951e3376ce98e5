package agent

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"amux/gitops/guarded"
	"amux/gitops/refusal"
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
			return refusal.New(refusal.TooLarge, "the workspace holds more than %d files or %d GiB, which is too much to copy; choose a smaller one, or the isolation fresh",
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
