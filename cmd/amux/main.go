// Amux keeps a team's AI experts in git, and lets their owner change one by talking to it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/terminal"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// errReported is a failure that the command's own output has explained.
var errReported = errors.New("already reported")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends amux at once
	status := run(ctx)
	stop()
	os.Exit(status)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "amux",
		Short:         "Keep your team's AI experts in git, and change them by talking",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		acpCommand(),
		adminCommand(),
		agentCommand(),
		chatCommand(),
		checkCommand(),
		diffCommand(),
		doctorCommand(),
		exportCommand(),
		historyCommand(),
		importCommand(),
		improveCommand(),
		listCommand(),
		pullCommand(),
		pushCommand(),
		relayCommand(),
		runCommand(),
		searchCommand(),
		serveCommand(),
		setupCommand(),
		showCommand(),
		suggestionsCommand(),
		testCommand(),
		updateCommand(),
		usageCommand(),
		workerCommand(),
	)
	completeRefs(root)
	return root
}

func run(ctx context.Context) int {
	root := rootCommand()
	// Cobra reports bad usage before it runs anything.
	parsed := false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
		parsed = err == nil
		return err
	}

	command, err := root.ExecuteContextC(ctx)
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case !parsed || misused:
		fmt.Fprintf(os.Stderr, "amux: %s\nRun '%s --help' for usage.\n", terminal.Visible(err.Error()), command.CommandPath())
		return exitUsage
	case !errors.Is(err, errReported):
		fmt.Fprintln(os.Stderr, "amux:", terminal.Visible(bridge.English.Explain(err)))
	}
	return exitFailure
}

// A usageError is an argument that is malformed, as opposed to refused.
type usageError struct{ error }
