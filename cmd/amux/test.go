package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/visible"
	"amux/bridge/web/page"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/cmd/amux/internal/testreport"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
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
	flags.StringVar(&f.request.Only, "only", "", "run only the cases whose id or source holds `TEXT`")
	maxRunsFlag(command, &f.request.MaxRuns)
	flags.StringVar(&f.worker, "worker", "", "the `NAME` of the worker to run on, or any")
	flags.BoolVar(&f.yes, "yes", false, "accept runs that may have effects")
	flags.StringVar((*string)(&f.junit), "junit", "", "also write the result as JUnit XML to `FILE`")
	htmlFlag(command, &f.html)
	jsonFlag(command, &f.asJSON)
	command.MarkFlagsMutuallyExclusive("runs", "from")
	return command
}

// maxRunsFlag leaves limit at zero, which is the default, unless the flag is given.
func maxRunsFlag(command *cobra.Command, limit *int) {
	usage := fmt.Sprintf("start at most `N` runs of the expert (default %d, or %d for each case if that is more)",
		eval.DefaultMaxRuns, eval.DefaultRunsPerCase)
	command.Flags().Func("max-runs", usage, func(text string) (err error) {
		if *limit, err = strconv.Atoi(text); err != nil || *limit < 1 {
			return errors.New("--max-runs is 1 or more")
		}
		return nil
	})
}

func (f *testFlags) run(ctx context.Context, lib *home.Library, args []string) error {
	if err := errors.Join(f.junit.check(), f.html.check()); err != nil {
		return err
	}
	report, err := f.test(ctx, lib, args[0])
	if err != nil {
		return err
	}
	if f.asJSON {
		err = console.PrintJSON(report)
	} else {
		console.Say("%s", bridge.English.TestReport(report))
	}
	err = errors.Join(err, writeReport(f.junit, testreport.JUnit, report), writeReport(f.html, page.Report, report))
	if err == nil && !report.OK() {
		return console.ErrReported
	}
	return err
}

func (f *testFlags) test(ctx context.Context, lib *home.Library, ref string) (none turn.TestReport, err error) {
	request := f.request
	if request.Runs < 1 || request.Runs > maxRepeats {
		return none, console.UsageError{Err: fmt.Errorf("--runs is from 1 to %d", maxRepeats)}
	}
	if request.Expert, err = refArgument(ctx, lib, ref); err != nil {
		return none, err
	}
	if f.from != "" {
		if request.From, err = readPack(f.from, "run"); err != nil {
			return none, err
		}
	}
	sessions, err := lib.StartHub(ctx)
	if err != nil {
		return none, err
	}
	asker := newRunAsker(ctx, lib, f.worker, f.yes, nil)
	defer asker.bar.Clear()
	var report turn.TestReport
	asker.result = func(p turn.Post) { report, _ = p.(turn.TestReport) }
	err = sessions.Evaluator.Test(ctx, asker, request)
	return report, err
}

// A runAsker is the eval.Asker of an owner at the command line.
type runAsker struct {
	change.Asker

	yes    bool // accepts runs that may have effects
	bar    console.Progress
	result func(turn.Post) // is given each post that is not progress
}

// newRunAsker returns one whose runs are made on worker. confirm is asked about a preview, and may be nil if there will be none.
func newRunAsker(ctx context.Context, lib *home.Library, worker string, yes bool, confirm func(turn.Preview) (bool, error)) *runAsker {
	caller := console.Owner(ctx)
	caller.Conversation.Worker = worker
	return &runAsker{Asker: lib.Pipeline.AtTerminal(caller, confirm), yes: yes}
}

// ConfirmPlan shows the plan, and refuses unless the owner agrees to it. A shell has --max-runs to bound the cost.
func (a *runAsker) ConfirmPlan(ctx context.Context, plan approval.Plan) (bool, error) {
	if a.yes || plan.Post.Harmless {
		return true, nil
	}
	fmt.Fprintln(os.Stderr, visible.Text(bridge.English.RunPlan(plan.Post)))
	if !console.Agrees(ctx, "Run it?") {
		return false, refusal.New(refusal.TestPlanUnconfirmed,
			"These runs may have effects, and the plan was not accepted, so nothing was run. Answer y, or pass --yes.")
	}
	return true, nil
}

// Tell draws progress as a bar, and passes a result on.
func (a *runAsker) Tell(_ context.Context, p turn.Post) error {
	switch p := p.(type) {
	case turn.TestProgress:
		a.bar.Show("Testing", p.Done, p.Cases)
	case turn.ImproveProgress:
		if p.Stage == turn.Writing {
			p.Cases = -1
		}
		a.bar.Show(bridge.English.ImproveStage(p), p.Done, p.Cases)
	default:
		a.bar.Clear()
		a.result(p)
	}
	return nil
}

// A reportFile is where a flag asks for a report. It is empty if none is wanted.
type reportFile string

func htmlFlag(command *cobra.Command, file *reportFile) {
	command.Flags().StringVar((*string)(file), "html", "", "also write the result, with every answer, as a web page to `FILE`")
}

// check finds out that the file cannot be written before any run is spent. It leaves things as they were.
func (f reportFile) check() error {
	if f == "" {
		return nil
	}
	_, absent := os.Lstat(string(f))
	file, err := os.OpenFile(string(f), os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return fmt.Errorf("nothing was run, because the report cannot be written: %w; name a file in a folder that exists", err)
	}
	if err := file.Close(); err != nil || absent == nil {
		return err
	}
	return os.Remove(string(f))
}

// writeReport stores a result in a format, if a file was asked for.
func writeReport[T any](f reportFile, format func(T) ([]byte, error), result T) error {
	if f == "" {
		return nil
	}
	report, err := format(result)
	if err != nil {
		return err
	}
	return os.WriteFile(string(f), report, 0o666)
}
