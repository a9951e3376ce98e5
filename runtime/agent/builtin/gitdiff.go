package builtin

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"amux/gitops/workspace"
	"amux/runtime/sandbox"
)

const diffSchema = `{"type": "object", "properties": {
	"revisions": {"type": "string", "description": "A branch or commit to compare the files with, or a range such as main...HEAD. Default: HEAD, which shows all that is not committed."},
	"path": {"type": "string", "description": "Only this file or folder, relative to the workspace."},
	"offset": {"type": "integer", "description": "Where to go on, as the previous page says."}}}`

func (f files) diffTool() tool {
	t := newTool("git_diff",
		"Show what has changed in the workspace, as git diff does, and name its new files. A long diff comes in pages.",
		diffSchema, f.diff)
	t.canWork = f.nearRepository
	return t
}

// nearRepository reports whether there is a .git in the workspace, or above it and not
// beyond the home. It runs in every turn, so it starts no git; diff makes the full check.
func (f files) nearRepository() bool {
	dir, err := filepath.EvalSymlinks(f.workspace)
	if err != nil {
		return false
	}
	home, _ := filepath.EvalSymlinks(f.home) // a home that is not there ends no search
	for ; dir != home; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return true
		} else if dir == filepath.Dir(dir) {
			break
		}
	}
	return false
}

type diffInput struct {
	Revisions string `json:"revisions"`
	Path      string `json:"path"`
	Offset    int64  `json:"offset"`
}

func (f files) diff(ctx context.Context, in diffInput) (string, error) {
	dir, err := filepath.EvalSymlinks(f.workspace)
	if err != nil {
		return "", err
	}
	home, err := filepath.EvalSymlinks(f.home)
	if err != nil {
		return "", err
	}
	offset := max(in.Offset, 0)
	seen := window{skip: offset}
	ask := workspace.Diff{Dir: dir, Home: home, Revisions: in.Revisions, Path: in.Path, HideSecrets: f.member}
	err = ask.Write(ctx, &seen, confinement(ctx, dir, home))
	if err != nil && !seen.full() {
		return "", err
	}
	return cmp.Or(textPage(seen.data, offset, "git_diff again"), "(no changes)"), nil
}

// confinement puts git in the sandbox, since a script may have written the repository. It is nil
// on a machine without Landlock, and for a workspace that holds the home, which no sandbox may
// be given. Nothing in the repository has a say in that.
func confinement(ctx context.Context, dir, home string) workspace.Confinement {
	box := sandbox.Sandbox{Home: home}
	if runtime.GOOS != "linux" || !box.CanGrant(dir) {
		return nil
	}
	return func(git *exec.Cmd, read []string) error {
		confined, err := box.Command(ctx, sandbox.Command{Args: git.Args, Dir: dir, Env: git.Env, Read: append(sandbox.ProgramFiles(git.Args[:1]), read...)})
		if err == nil {
			git.Path, git.Args, git.SysProcAttr = confined.Path, confined.Args, confined.SysProcAttr
		}
		return err
	}
}

// A window keeps one page of a stream, and a byte that tells whether there is more.
type window struct {
	skip int64
	data []byte
}

func (w *window) full() bool { return len(w.data) > pageBytes }

func (w *window) Write(p []byte) (int, error) {
	skipped := min(w.skip, int64(len(p)))
	w.skip -= skipped
	rest := p[skipped:]
	if w.data = append(w.data, rest[:min(len(rest), pageBytes+1-len(w.data))]...); w.full() {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}
