// Package source fetches what is imported: it reads the addresses that people type or paste, and
// brings a folder or a git repository into memory.
package source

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

	"amux/gitops/internal/disk"
	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/interop"
)

// A Request asks for the Skills and subagents of a source.
type Request struct {
	From Address
	Path string        // the folder or file in it to look at; all of it by default
	Only []skills.Name // all by default
	// Attended means that a person is at this process's terminal and can be asked for a password.
	Attended bool
	// Patience, if set and not Attended, is how long a server has to answer before the transfer begins.
	Patience time.Duration
	// Progress, if set, is called as each stage advances. A total of -1 means unknown.
	Progress func(stage string, done, total int)
}

// Locate returns r as an origin records it: the address of a page becomes that of its repository
// and ref, and the page's folder or file goes in front of Path.
func Locate(ctx context.Context, r Request) (Request, error) {
	page := r.From.page
	if page == "" {
		return r, nil
	}
	var refs []string
	if strings.Contains(page, "/") {
		program, err := git.Find(ctx)
		if err != nil {
			return r, err
		}
		err = r.contact(ctx, func(ctx context.Context, remote git.Remote) (err error) {
			refs, err = program.Refs(ctx, remote)
			return err
		})
		if err != nil {
			return r, err
		}
	}
	ref, inside := splitPage(page, refs)
	if name := strings.ToLower(path.Base(inside)); name == "skill.md" || name == "readme.md" { // such a page stands for its folder
		inside = path.Dir(inside)
	}
	if r.Path = path.Join(inside, r.Path); r.Path == "." {
		r.Path = ""
	}
	var err error
	r.From.page = ""
	r.From, err = r.From.At(cmp.Or(r.From.ref, ref))
	return r, err
}

// Fetch reads a source into memory. It changes nothing.
func Fetch(ctx context.Context, home string, r Request) (found *interop.Collection, err error) {
	if r, err = Locate(ctx, r); err != nil {
		return nil, err
	}
	err = Visit(ctx, home, r, func(read Reader) (err error) {
		found, err = read(r.Path, r.Only)
		return err
	})
	return found, err
}

// A Reader reads a part of one source into memory. Its arguments are as in a Request.
type Reader func(inside string, only []skills.Name) (*interop.Collection, error)

// Visit lets visit read any number of parts of a source that has been located. A repository is cloned once,
// into a temporary folder of amux's home, which is removed afterwards.
func Visit(ctx context.Context, home string, r Request, visit func(Reader) error) error {
	open := func(whole interop.Source) error {
		return visit(func(inside string, only []skills.Name) (*interop.Collection, error) {
			part := whole
			part.Path = path.Join(whole.Path, inside)
			found, err := interop.Read(ctx, part, only, r.progress("Reading"))
			if err != nil && ctx.Err() == nil {
				err = refusal.New(refusal.NotFound, "Nothing was taken from %s: %v.", r.From, err)
			}
			return found, err
		})
	}
	if r.From.isLocal() && !isBare(r.From.location) {
		return inFolder(r.From.location, open)
	}
	return inClone(ctx, home, r, open)
}

func (r Request) progress(stage string) func(done, total int) {
	return func(done, total int) {
		if r.Progress != nil {
			r.Progress(stage, done, total)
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
func inClone(ctx context.Context, home string, r Request, read func(interop.Source) error) error {
	program, err := git.Find(ctx)
	if err != nil {
		return err
	}
	return disk.Scratch{Home: home}.Use(func(scratch string) error {
		dir := filepath.Join(scratch, "source.git")
		err := r.contact(ctx, func(ctx context.Context, remote git.Remote) error {
			if r.Patience > 0 && !r.Attended {
				err := remote.Contact(ctx, r.Patience, func(ctx context.Context, remote git.Remote) error {
					_, err := program.Head(ctx, remote)
					return err
				})
				if err != nil {
					return err
				}
			}
			if r.From.ref == head {
				return program.Clone(ctx, remote, "", dir)
			}
			return program.Clone(ctx, remote, r.From.ref, dir)
		})
		if err != nil {
			return err
		}
		objects := program.Bare(dir).NewObjects()
		defer objects.Close()
		root, err := objects.Resolve("HEAD^{tree}")
		if err != nil {
			return refusal.New(refusal.NotFound, "%s cannot be read (%v). Clone it yourself, and name the folder.", r.From, err)
		} else if root == (git.ID{}) {
			return refusal.New(refusal.NotFound,
				"%s has no commit on its default branch. Name the branch that you want after a #, or with --ref.", r.From)
		}
		var fault error
		files := git.FS{Store: objects, Root: root, OnFault: func(err error) { fault = cmp.Or(fault, err) }}
		err = read(interop.Source{FS: withLinks{files}, Name: r.From.repositoryName(), Path: ".", Packaged: true})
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
func (r Request) contact(ctx context.Context, run func(context.Context, git.Remote) error) error {
	remote := r.From.Remote(r.Attended)
	remote.Progress = r.progress("Fetching")
	err := remote.Contact(ctx, git.TransferLimit, run)
	if err == nil || ctx.Err() != nil {
		return err
	} else if errors.Is(err, git.ErrNoSuchRef) {
		return refusal.New(refusal.NotFound, "%s has no branch, tag or commit %s. "+
			"Check the name, or leave it out to take the default branch.", r.From.location, r.From.ref)
	}
	return refusal.New(refusal.NotFound, "%s could not be fetched, so nothing was changed. "+
		"Check that it names a repository or a folder in one, and that `git clone` of it works for this user.\n%v", r.From, err)
}
