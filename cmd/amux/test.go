package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/cmd/amux/internal/testreport"
	"amux/runtime/eval"
	"amux/runtime/turn"
)

// maxRepeats keeps the runs of one case, which start together, within reason.
const maxRepeats = 1000

// testFlags are what amux test was asked.
type testFlags struct {
	request      eval.TestOptions
	from, worker string
	junit, html  reportFile
	yes, asJSON  bool
}

func testCommand() *cobra.Command {
	var f testFlags
	command := &cobra.Command{
		Use:   "test REF",
		Short: "Run an expert's saved tests, or race another version of it on them",
		Args:  cobra.ExactArgs(1),
		RunE:  inHome(asOwner(withLibrary(f.run))),
	}
	flags := command.Flags()
	flags.BoolVar(&f.request.List, "list", false, "list the cases, and run nothing")
	flags.IntVar(&f.request.Runs, "runs", eval.DefaultRuns, "run each case `N` times")
	flags.StringVar(&f.from, "from", "", "race the version in the Pack folder `DIR` against the published one")
	flags.IntVar(&f.request.MaxRuns, "max-runs", eval.DefaultMaxRuns, "start at most `N` runs of the expert")
	flags.StringVar(&f.worker, "worker", "", "the `NAME` of the worker to run on, or any")
	flags.BoolVar(&f.yes, "yes", false, "accept runs that may have effects")
	flags.StringVar((*string)(&f.junit), "junit", "", "also write the result as JUnit XML to `FILE`")
	htmlFlag(command, &f.html)
	jsonFlag(command, &f.asJSON)
	command.MarkFlagsMutuallyExclusive("runs", "from")
	return command
}

func (f *testFlags) run(ctx context.Context, h *home, args []string) error {
	if err := errors.Join(f.junit.check(), f.html.check()); err != nil {
		return err
	}
	report, err := f.test(ctx, h, args[0])
	if err != nil {
		return err
	}
	if f.asJSON {
		err = printJSON(report)
	} else {
		say("%s", bridge.English.TestReport(report))
	}
	err = errors.Join(err, writeReport(f.junit, testreport.JUnit, report), writeReport(f.html, testreport.HTML, report))
	if err == nil && !report.OK() {
		return errReported
	}
	return err
}

func (f *testFlags) test(ctx context.Context, h *home, ref string) (none turn.TestReport, err error) {
	request := f.request
	if request.Runs < 1 || request.Runs > maxRepeats {
		return none, usageError{fmt.Errorf("--runs is from 1 to %d", maxRepeats)}
	} else if request.MaxRuns < 1 {
		return none, usageError{errors.New("--max-runs is 1 or more")}
	}
	if request.Expert, err = refArgument(ref); err != nil {
		return none, err
	}
	if f.from != "" {
		if request.From, err = readPack(f.from, "run"); err != nil {
			return none, err
		}
	}
	sessions, err := h.startHub(ctx)
	if err != nil {
		return none, err
	}
	var bar progress
	defer bar.clear()
	request.Progress = func(p turn.TestProgress) { bar.show("Testing", p.Done, p.Cases) }
	request.Confirm = func(plan turn.Plan) bool { return f.yes || acceptsPlan(ctx, plan) }
	caller := owner(ctx)
	caller.Conversation.Worker = f.worker
	return sessions.Tester.Test(ctx, caller, request)
}

// acceptsPlan shows a plan for runs that may have effects, and asks whether to go on.
func acceptsPlan(ctx context.Context, plan turn.Plan) bool {
	fmt.Fprintln(os.Stderr, terminal.Visible(bridge.English.RunPlan(plan)))
	return agrees(ctx, "Run it?")
}
