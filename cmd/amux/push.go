package main

import (
	"context"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"amux/runtime/change"
)

func pushCommand() *cobra.Command {
	var options change.RemoteOptions
	command := &cobra.Command{
		Use:   "push",
		Short: "Push the library to the team's git server now",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, h *home, _ []string) error {
			options.Attended = isTerminal(os.Stdin)
			before, err := h.remote.Push(ctx, owner(ctx), options)
			switch {
			case err != nil:
				return err
			case before.Ahead > 0:
				say("Pushed to %s (commits: %d).", before.Remote, before.Ahead)
			case before.Behind > 0:
				say("There is nothing to push to %s. It has commits that the library lacks; run `amux pull` to see them.", before.Remote)
			default:
				say("There is nothing to push to %s.", before.Remote)
			}
			return nil
		}))),
	}
	acceptRewriteFlag(command, &options)
	command.Flags().BoolVar(&options.Unasked, "unasked", false, "")
	command.Flags().Lookup("unasked").Hidden = true // for pushInBackground
	return command
}

// keepPushing pushes for as long as the home is open.
func (h *home) keepPushing(ctx context.Context) {
	h.pushing = true
	h.background(ctx, func(ctx context.Context) error {
		h.remote.Run(ctx)
		return nil
	})
}

// pushInBackground starts an amux push, if this command has published something. The command does
// not wait for it, so a slow remote holds nobody up. What it fails to push goes with the next push.
func (h *home) pushInBackground() {
	if h.pushing || h.pipeline == nil || !h.remote.NeedsPush() {
		return
	}
	self, err := os.Executable()
	push := exec.Command(self, "push", "--unasked")
	push.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // it has no terminal to ask at, or to be hung up by
	if err == nil {
		err = push.Start()
	}
	if err != nil {
		h.log.Warn().Err(err).Msg("the library was not pushed; run `amux push`")
	}
}
