package gitops

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/exchange"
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

// Fetch reads a source into memory. It changes nothing, and keeps no copy.
func (l *Library) Fetch(ctx context.Context, f Fetch) (found *exchange.Collection, err error) {
	read := func(source exchange.Source) (err error) {
		source.Path = path.Join(source.Path, f.Path)
		if found, err = exchange.Read(ctx, source, f.Only, f.progress("Reading")); err != nil && ctx.Err() == nil {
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

// inFolder reads a local folder or file. name may be a symbolic link, but links inside it are
// not followed.
func inFolder(name string, read func(exchange.Source) error) error {
	dir, inside := name, "."
	info, err := os.Stat(name)
	if err == nil && !info.IsDir() {
		var file string
		file, err = filepath.EvalSymlinks(name)
		dir, inside = filepath.Dir(file), filepath.Base(file)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return refusal.New(refusal.NotFound, "There is no %s. Name a folder, a Markdown file, or a git URL such as https://HOST/PATH.", name)
	} else if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return read(exchange.Source{FS: root.FS(), Name: filepath.Base(dir), Path: inside})
}

// inClone reads a repository's blobs. A checkout would obey its .gitattributes, and change line ends.
func (l *Library) inClone(ctx context.Context, f Fetch, read func(exchange.Source) error) error {
	return l.inScratch(func(scratch string) error {
		dir := filepath.Join(scratch, "source.git")
		if err := l.clone(ctx, f, dir); err != nil {
			return err
		}
		objects := l.git.Bare(dir).NewObjects()
		defer objects.Close()
		root, err := objects.Resolve("HEAD^{tree}")
		if err != nil {
			return refusal.New(refusal.NotFound, "%s cannot be read (%v). Clone it yourself, and name the folder.", f.From, err)
		} else if root == (git.ID{}) {
			return refusal.New(refusal.NotFound, "%s has no commit on its default branch. Clone the branch that you want, and name the folder.", f.From)
		}
		var fault error
		files := git.FS{Store: objects, Root: root, OnFault: func(err error) { fault = cmp.Or(fault, err) }}
		err = read(exchange.Source{FS: files, Name: f.From.repositoryName(), Path: "."})
		return cmp.Or(fault, err)
	})
}

func (l *Library) clone(ctx context.Context, f Fetch, dir string) error {
	limited := ctx
	if !f.Attended {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, unattendedLimit, errors.New("it took over "+unattendedLimit.String()))
		defer cancel()
	}
	remote := git.Remote{URL: f.From.location, Login: f.From.login, Attended: f.Attended, Progress: f.progress("Fetching")}
	err := l.git.Clone(limited, remote, dir)
	if err == nil || ctx.Err() != nil {
		return err
	}
	return refusal.New(refusal.NotFound, "%s could not be fetched, so nothing was changed. "+
		"Check that it is the URL of a whole repository, and that `git clone` of it works for this user.\n%v", f.From, err)
}
