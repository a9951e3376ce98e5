package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"amux/gitops/internal/git"
)

// A WorkspaceDiff asks what has changed in a folder of somebody's working tree.
type WorkspaceDiff struct {
	Dir       string // absolute, and free of symbolic links; nothing outside it is shown
	Home      string // amux's home, in the same form; it is hidden, unless Dir is inside it
	Revisions string // one to compare the files with, or A..B, or A...B; default: HEAD
	Path      string // relative to Dir; default: all of it
}

var errNoRepository = errors.New("the workspace is not in a git repository, so it has no diff")

// DiffWorkspace writes git's diff to out, and then the files that git does not
// track. It changes nothing, and runs nothing that the repository's config names.
func DiffWorkspace(ctx context.Context, ask WorkspaceDiff, out io.Writer) error {
	err := ask.write(ctx, out)
	// Git quotes the lines that it cannot parse, and a link in .git can lead it to any file.
	if failed, ok := errors.AsType[*git.Error](err); ok && failed.Exit > 0 {
		return fmt.Errorf("git cannot compare the workspace with %q; check that its repository is sound, and has that revision", cmp.Or(ask.Revisions, "HEAD"))
	}
	return err
}

func (ask WorkspaceDiff) write(ctx context.Context, out io.Writer) error {
	if strings.HasPrefix(ask.Revisions, "-") || strings.Contains(ask.Revisions, ":") {
		return fmt.Errorf("%q is not a revision; give a branch, a commit or a range such as main...HEAD", ask.Revisions)
	}
	paths, err := ask.pathspecs()
	if err != nil {
		return err
	}
	g, err := ask.open(ctx)
	if err != nil {
		return err
	}
	revisions := ask.Revisions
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

func (ask WorkspaceDiff) pathspecs() ([]string, error) {
	path := filepath.Clean(ask.Path)
	if !filepath.IsLocal(path) || ask.Dir == ask.Home {
		return nil, fmt.Errorf("the workspace has no %q that you may read; give a path relative to it", path)
	}
	paths := []string{":(literal)" + path}
	if home, inside := below(ask.Dir, ask.Home); inside {
		paths = append(paths, ":(exclude,literal)"+home)
	}
	return paths, nil
}

// open refuses a repository whose working tree is somewhere else, and one that belongs to the
// library.
func (ask WorkspaceDiff) open(ctx context.Context) (git.Git, error) {
	g, err := git.Find(ctx)
	if err != nil {
		return g, err
	}
	g, err = g.In(ask.Dir).With("GIT_CEILING_DIRECTORIES", ask.Home).With("GIT_LITERAL_PATHSPECS", "0").Disarmed(ctx)
	if err != nil {
		return g, err
	}
	found, err := g.Line(ctx, nil, "rev-parse", "--is-inside-work-tree", "--path-format=absolute", "--git-path", "objects")
	objects, inWorkTree := strings.CutPrefix(found, "true\n")
	if err != nil || !inWorkTree {
		return g, errNoRepository
	}
	_, private := below(ask.Home, objects)
	if _, dirInHome := below(ask.Home, ask.Dir); private && dirInHome {
		_, own := below(ask.Dir, objects)
		private = !own
	}
	if private {
		return g, errNoRepository
	}
	return g, nil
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
