package home

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"amux/cmd/amux/internal/console"
	"amux/runtime/change"
)

// KeepPushing pushes for as long as the home is open.
func (l *Library) KeepPushing(ctx context.Context) {
	l.Background(ctx, func(ctx context.Context) error {
		l.Remote.Run(ctx)
		return nil
	})
}

// PushPatience is how long a command that has done its work stays to hear how its push went.
var PushPatience = 3 * time.Second

// FinishPushing pushes what this command has published and not yet pushed, and warns if that fails. The push is a
// process of its own, so a slow server is left to it after PushPatience. The home must be closed.
func (h *Home) FinishPushing() {
	if !slices.ContainsFunc(h.remotes, (*change.Remote).NeedsPush) {
		return
	}
	self, err := os.Executable()
	push := exec.Command(self, "push", "--unasked")
	push.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // it has no terminal to ask at, or to be hung up by
	if err == nil {
		err = push.Start()
	}
	if err == nil {
		ended := make(chan error, 1)
		go func() { ended <- push.Wait() }()
		select {
		case err = <-ended:
		case <-time.After(PushPatience):
			console.Warn("the push to the team's server goes on in the background; if it fails, the next command will say so")
		}
	}
	if err != nil && !h.TellOfFailedPush() {
		console.Warn("what you published was not pushed (" + err.Error() + "); run `amux push`")
	}
}

// failedPushFile holds the words for an owner whose push has failed with nobody there to hear of it.
const failedPushFile = "failed-push.txt"

// NoteFailedPush keeps the failure of the push that FinishPushing started, for TellOfFailedPush.
func (h *Home) NoteFailedPush(failure error) error {
	words := "what you last published stands here, but its push failed, so your team did not get it. " +
		"`amux push` tries again.\n" + failure.Error()
	return errors.Join(failure, renameio.WriteFile(filepath.Join(h.Path, failedPushFile), []byte(words), 0o600))
}

// TellOfFailedPush warns of the failure that was last noted, unless a command has done so. It reports whether it did.
func (h *Home) TellOfFailedPush() bool {
	words, err := os.ReadFile(filepath.Join(h.Path, failedPushFile))
	if err != nil || !h.ForgetFailedPush() {
		return false
	}
	console.Warn(string(words))
	return true
}

// ForgetFailedPush drops the failure that was last noted, and reports whether there was one.
func (h *Home) ForgetFailedPush() bool {
	return os.Remove(filepath.Join(h.Path, failedPushFile)) == nil
}
