package gitops

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/interop"
)

// unattendedLimit is the timeout of a fetch that is not Attended.
const unattendedLimit = 5 * time.Minute

// A Fetch asks for the Skills and subagents of a source.
type Fetch struct {
	From Address
	Path string        // the folder or file in it to look at; all of it by default
	Only []skills.Name // all by default
	// Attended means that a person is at this process's terminal and can be asked for a password.
	Attended bool
	// Progress, if set, is called as each stage advances. A total of -1 means unknown.
	Progress func(stage string, done, total int)
}

// Locate returns f as an origin records it: the address of a page becomes that of its repository
// and ref, and the page's folder or file goes in front of Path.
func (l *Library) Locate(ctx context.Context, f Fetch) (Fetch, error) {
	page := f.From.page
	if page == "" {
		return f, nil
	}
	var refs []string
	if strings.Contains(page, "/") {
		err := f.contact(ctx, func(ctx context.Context, remote git.Remote) (err error) {
			refs, err = l.git.Refs(ctx, remote)
			return err
		})
		if err != nil {
			return f, err
		}
	}
	ref, inside := splitPage(page, refs)
	if name := strings.ToLower(path.Base(inside)); name == "skill.md" || name == "readme.md" { // such a page stands for its folder
		inside = path.Dir(inside)
	}
	if f.Path = path.Join(inside, f.Path); f.Path == "." {
		f.Path = ""
	}
	var err error
	f.From.page = ""
	f.From, err = f.From.At(cmp.Or(f.From.ref, ref))
	return f, err
}

// Fetch reads a source into memory. It changes nothing, and keeps no copy.
func (l *Library) Fetch(ctx context.Context, f Fetch) (found *interop.Collection, err error) {
	if f, err = l.Locate(ctx, f); err != nil {
		return nil, err
	}
	read := func(source interop.Source) (err error) {
		source.Path = path.Join(source.Path, f.Path)
		if found, err = interop.Read(ctx, source, f.Only, f.progress("Reading")); err != nil && ctx.Err() == nil {
			return refusal.New(refusal.NotFound, "Nothing was taken from %s: %v.", f.From, err)
		}
		return err
	}
	if f.From.isLocal() && !isBare(f.From.location) {
		err = inFolder(f.From.location, read)
	} else {
		err = l.inClone(ctx, f, read)
	}
	return found, err
}

func (f Fetch) progress(stage string) func(done, total int) {
	return func(done, total int) {
		if f.Progress != nil {
			f.Progress(stage, done, total)
		}
	}
}

// isBare reports whether dir is a bare git repository.
func isBare(dir string) bool {
	for _, name := range []string{"HEAD", "objects", "refs"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return false
		}
	}
	return true
}

// inFolder reads a local folder or file. name may be a symbolic link.
func inFolder(name string, read func(interop.Source) error) error {
	dir, err := filepath.EvalSymlinks(name)
	title, inside := filepath.Base(name), "."
	if info, _ := os.Stat(dir); info != nil && !info.IsDir() {
		dir, inside = filepath.Dir(dir), filepath.Base(dir)
		title = filepath.Base(dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return refusal.New(refusal.NotFound, "There is no %s. Name a folder, a file, or a git URL such as https://HOST/PATH.", name)
	} else if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return read(interop.Source{FS: root.FS(), Name: title, Path: inside, Dir: dir})
}

// inClone reads a repository's blobs. A checkout would obey its .gitattributes, and change line ends.
func (l *Library) inClone(ctx context.Context, f Fetch, read func(interop.Source) error) error {
	return l.inScratch(func(scratch string) error {
		dir := filepath.Join(scratch, "source.git")
		err := f.contact(ctx, func(ctx context.Context, remote git.Remote) error {
			if f.From.ref == head {
				return l.git.Clone(ctx, remote, "", dir)
			}
			return l.git.Clone(ctx, remote, f.From.ref, dir)
		})
		if err != nil {
			return err
		}
		objects := l.git.Bare(dir).NewObjects()
		defer objects.Close()
		root, err := objects.Resolve("HEAD^{tree}")
		if err != nil {
			return refusal.New(refusal.NotFound, "%s cannot be read (%v). Clone it yourself, and name the folder.", f.From, err)
		} else if root == (git.ID{}) {
			return refusal.New(refusal.NotFound, "%s has no commit on its default branch. Name the branch that you want after a #, or with --ref.", f.From)
		}
		var fault error
		files := git.FS{Store: objects, Root: root, OnFault: func(err error) { fault = cmp.Or(fault, err) }}
		err = read(interop.Source{FS: withLinks{files}, Name: f.From.repositoryName(), Path: ".", Packaged: true})
		return cmp.Or(fault, err)
	})
}

// withLinks is a repository's tree that can say where its symbolic links point.
type withLinks struct{ git.FS }

func (w withLinks) Lstat(name string) (fs.FileInfo, error) { return w.Stat(name) }

func (w withLinks) ReadLink(name string) (string, error) {
	const maxTarget = 4096 // as in Linux
	node, err := w.Lookup(name)
	if err != nil {
		return "", err
	}
	if size, err := w.Store.Size(node.ID); err != nil || size > maxTarget {
		return "", cmp.Or(err, error(syscall.ENAMETOOLONG))
	}
	target, err := w.Store.Blob(node.ID)
	return string(target), err
}

// contact runs one git command against the source, and says what to check if it fails.
func (f Fetch) contact(ctx context.Context, run func(context.Context, git.Remote) error) error {
	limited := ctx
	if !f.Attended {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, unattendedLimit, errors.New("it took over "+unattendedLimit.String()))
		defer cancel()
	}
	remote := git.Remote{URL: f.From.location, Login: f.From.login, Attended: f.Attended, Progress: f.progress("Fetching")}
	err := run(limited, remote)
	if err == nil || ctx.Err() != nil {
		return err
	} else if errors.Is(err, git.ErrNoSuchRef) {
		return refusal.New(refusal.NotFound, "%s has no branch, tag or commit %s. Check the name, or leave it out to take the default branch.", f.From.location, f.From.ref)
	}
	return refusal.New(refusal.NotFound, "%s could not be fetched, so nothing was changed. "+
		"Check that it names a repository or a folder in one, and that `git clone` of it works for this user.\n%v", f.From, err)
}
