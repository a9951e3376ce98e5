// Package workspace shows what has changed in the git working tree that an agent works in. It trusts
// nothing in that repository.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"amux/gitops/guarded"
	"amux/gitops/internal/git"
)

// A Diff asks what has changed in a folder of somebody's working tree.
type Diff struct {
	Dir       string // absolute, and free of symbolic links; nothing outside it is shown
	Home      string // amux's home, in the same form; it is hidden, unless Dir is inside it
	Revisions string // one to compare the files with, or A..B, or A...B; default: HEAD
	Path      string // relative to Dir; default: all of it

	HideSecrets bool // leave out the .env files, tracked or not
}

var errNoRepository = errors.New("the workspace is not in a git repository, so it has no diff")

// A Confinement changes a command that has not started, so that the only user files it can read are
// those under the paths in read.
type Confinement func(command *exec.Cmd, read []string) error

// Write writes git's diff to out, and then the files that git does not track. It changes nothing, and
// runs nothing that the repository's config names.
//
// Unless confine is nil, it restricts git to the workspace and its repository,
// wherever a link, an index or a config in that repository may lead.
func (d Diff) Write(ctx context.Context, out io.Writer, confine Confinement) error {
	err := d.write(ctx, out, confine)
	// Git quotes the lines that it cannot parse, and a link in .git can lead it to any file.
	if failed, ok := errors.AsType[*git.Error](err); ok && failed.Exit > 0 {
		return fmt.Errorf("git cannot compare the workspace with %q; check that its repository is sound, and has that revision",
			cmp.Or(d.Revisions, "HEAD"))
	}
	return err
}

func (d Diff) write(ctx context.Context, out io.Writer, confine Confinement) error {
	if strings.HasPrefix(d.Revisions, "-") || strings.Contains(d.Revisions, ":") {
		return fmt.Errorf("%q is not a revision; give a branch, a commit or a range such as main...HEAD", d.Revisions)
	}
	paths, err := d.pathspecs()
	if err != nil {
		return err
	}
	g, read, err := d.open(ctx)
	if err != nil {
		return err
	}
	if confine != nil {
		g = g.Confined(func(command *exec.Cmd) error { return confine(command, read) })
	}
	revisions := d.Revisions
	if revisions == "" {
		if revisions, err = g.Line(ctx, nil, "rev-parse", "--verify", "HEAD"); err != nil { // there is no commit yet
			if revisions, err = g.Line(ctx, nil, "hash-object", "-t", "tree", os.DevNull); err != nil {
				return err
			}
		}
	}
	diff := []string{
		"diff", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "--submodule=short", "--relative",
		"--no-color", "--src-prefix=a/", "--dst-prefix=b/", "-O" + os.DevNull, revisions, "--",
	}
	if err := g.Stream(ctx, out, append(diff, paths...)...); err != nil || strings.Contains(revisions, "..") {
		return err
	}
	untracked := []string{"ls-files", "--others", "--exclude-standard", "--"}
	return g.Stream(ctx, &headingWriter{out, "\nNew files, which git does not track yet:\n"}, append(untracked, paths...)...)
}

func (d Diff) pathspecs() ([]string, error) {
	path := filepath.Clean(d.Path)
	if !filepath.IsLocal(path) || d.Dir == d.Home {
		return nil, fmt.Errorf("the workspace has no %q that you may read; give a path relative to it", path)
	}
	paths := []string{":(literal)" + path}
	if home, inside := below(d.Dir, d.Home); inside {
		paths = append(paths, ":(exclude,literal)"+home)
	}
	if !d.HideSecrets {
		return paths, nil
	}
	secrets := guarded.Open(d.Dir, true)
	if secrets.Covers(filepath.Join(d.Dir, path)) {
		return nil, fmt.Errorf("%q may hold secrets, so only an owner's turn can see its diff; go on without it", path)
	}
	for _, glob := range secrets.Globs() {
		paths = append(paths, ":(exclude,glob,icase)**/"+glob, ":(exclude,glob,icase)**/"+glob+"/**")
	}
	for _, linked := range secrets.Linked {
		if name, inside := below(d.Dir, linked); inside && name != "." {
			paths = append(paths, ":(exclude,literal)"+name)
		}
	}
	return paths, nil
}

// open returns git in the workspace, and what it has to read. It refuses a repository whose working
// tree is somewhere else, and one that belongs to amux's home or borrows from it.
func (d Diff) open(ctx context.Context) (_ git.Git, read []string, _ error) {
	g, err := git.Find(ctx)
	if err != nil {
		return g, nil, err
	}
	g, err = g.In(d.Dir).With("GIT_CEILING_DIRECTORIES", d.Home).With("GIT_LITERAL_PATHSPECS", "0").Disarmed(ctx)
	if err != nil {
		return g, nil, err
	}
	out, err := g.Run(ctx, nil, "rev-parse", "--is-inside-work-tree", "--path-format=absolute", "--git-dir", "--git-common-dir")
	found := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if err != nil || len(found) != 3 || found[0] != "true" {
		return g, nil, errNoRepository
	}
	own, shared := found[1], found[2]
	if isPrivate(own, d.Dir, d.Home) || isPrivate(shared, d.Dir, d.Home) {
		return g, nil, errNoRepository
	}
	read, err = d.readable(ctx, g, own, shared)
	return g, read, err
}

// readable returns what git needs for a repository with these two folders, of which shared has the objects.
func (d Diff) readable(ctx context.Context, g git.Git, own, shared string) ([]string, error) {
	folders, err := ObjectFolders(filepath.Join(shared, "objects"), d.Dir, d.Home)
	if err != nil {
		return nil, err
	}
	read := append(filesAbove(d.Dir), d.Dir, own, shared)
	for _, folder := range folders {
		if filepath.Base(folder) == "objects" { // alternates may name any folder at all
			read = append(read, folder)
		}
	}
	configs, err := g.ConfigFiles(ctx, own) // git stops at an included file that it cannot read
	for _, config := range configs {
		if config, err := filepath.EvalSymlinks(config); err == nil && !isPrivate(config, d.Dir, d.Home) {
			read = append(read, config)
		}
	}
	return read, err
}

// filesAbove returns the files that git looks for in the folders above dir.
func filesAbove(dir string) (files []string) {
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		for _, name := range []string{".git", ".gitignore", ".gitattributes"} {
			if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
				files = append(files, filepath.Join(dir, name))
			}
		}
	}
	return files
}

// below returns path relative to dir, and whether it is dir or lies in it.
func below(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// A headingWriter writes its heading before the first data that it is given.
type headingWriter struct {
	out     io.Writer
	heading string
}

func (h *headingWriter) Write(p []byte) (int, error) {
	if _, err := io.WriteString(h.out, h.heading); err != nil {
		return 0, err
	}
	h.heading = ""
	return h.out.Write(p)
}
