// Amux keeps a team's AI experts in git, and lets their owner change one by talking to it.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/visible"
	"amux/cmd/amux/internal/console"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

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
		activityCommand(),
		adminCommand(),
		agentCommand(),
		chatCommand(),
		checkCommand(),
		diffCommand(),
		doctorCommand(),
		documentCommand(),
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
		upstreamCommand(),
		usageCommand(),
		webCommand(),
		workerCommand(),
	)
	groupCommands(root)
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
	_, misused := errors.AsType[console.UsageError](err)
	switch {
	case err == nil:
		return 0
	case !parsed || misused:
		fmt.Fprintf(os.Stderr, "amux: %s\nRun '%s --help' for usage.\n", visible.Text(err.Error()), command.CommandPath())
		return exitUsage
	case !errors.Is(err, console.ErrReported):
		fmt.Fprintln(os.Stderr, "amux:", visible.Text(bridge.English.Explain(err)))
	}
	return exitFailure
}

// stamp is set by the Makefile.
var stamp string

var version = cmp.Or(stamp, moduleVersion(), "dev")

// moduleVersion is what go build and go install record: a tag, or else a commit.
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return ""
}
