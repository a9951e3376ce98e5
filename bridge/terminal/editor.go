package terminal

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"

	"amux/gitops/refusal"
)

// editorGrace is how long an editor has to tidy up when its turn is stopped.
const editorGrace = 2 * time.Second

// runEditor opens paths in the owner's editor, on the terminal in and out. If
// they are nil the editor reads nothing, and writes to standard error.
func runEditor(ctx context.Context, paths []string, in, out *os.File) error {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	if editor == "" && in == nil {
		return refusal.New(refusal.InvalidRequest,
			"there is no terminal to open an editor on; set EDITOR to a command that needs none, or use /apply")
	}
	editor = cmp.Or(editor, "vi")
	// As with git, the variable is shell syntax. The paths are only ever arguments.
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", "exec " + editor + ` "$@"`, "sh"}, paths...)...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if in != nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, out
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = editorGrace
	if err := cmd.Run(); err != nil {
		return cmp.Or[error](context.Cause(ctx),
			refusal.New(refusal.Failed, "the editor %q failed (%v); check VISUAL and EDITOR, and try again", editor, err))
	}
	return nil
}
