package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/bridge/web/page"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/gitops"
	"amux/runtime/eval"
	"amux/runtime/turn"
)

// improveFlags are what amux improve was asked.
type improveFlags struct {
	request     eval.ImproveOptions
	html        reportFile
	worker      string
	yes, asJSON bool
}

func improveCommand() *cobra.Command {
	var f improveFlags
	command := &cobra.Command{
		Use:   "improve REF",
		Short: "Look for an edit that passes more of an expert's saved tests",
		Args:  cobra.ExactArgs(1),
		RunE:  inHome(asOwner(withLibrary(f.run))),
	}
	flags := command.Flags()
	maxRunsFlag(command, &f.request.MaxRuns)
	flags.StringVar(&f.worker, "worker", "", "the `NAME` of the worker to run on, or any")
	flags.BoolVar(&f.yes, "yes", false, "accept runs that may have effects; this never publishes")
	htmlFlag(command, &f.html)
	jsonFlag(command, &f.asJSON)
	return command
}

func (f *improveFlags) run(ctx context.Context, lib *home.Library, args []string) (err error) {
	if f.request.Expert, err = refArgument(ctx, lib, args[0]); err != nil {
		return err
	}
	if err := f.html.check(); err != nil {
		return err
	}
	sessions, err := lib.StartHub(ctx)
	if err != nil {
		return err
	}
	var found *turn.Improvement
	var reportErr error
	asker := newRunAsker(ctx, lib, f.worker, f.yes, func(p turn.Preview) (bool, error) { return f.confirm(ctx, p) })
	defer asker.bar.Clear()
	asker.result = func(p turn.Post) {
		found = new(p.(turn.Improvement))
		reportErr = writeReport(f.html, page.Report, *found)
		if !f.asJSON {
			console.Say("%s", bridge.English.Improvement(*found))
		}
	}
	published, err := sessions.Evaluator.Improve(ctx, asker, f.request)
	if found == nil {
		return err
	}
	if err := errors.Join(reportErr, err, f.conclude(*found, published)); err != nil || found.OK() {
		return err
	}
	return console.ErrReported
}

// confirm shows the preview and asks. A program that passes --yes or --json is not asked, so it never publishes.
func (f *improveFlags) confirm(ctx context.Context, p turn.Preview) (bool, error) {
	out := os.Stdout
	if f.asJSON {
		out = os.Stderr
	}
	preview := bridge.Event{Post: p, Text: bridge.English.Preview(p)}
	if _, err := terminal.NewPrinter(out).Show(ctx, preview); err != nil {
		return false, err
	}
	return (console.IsTerminal(os.Stdin) || !f.yes && !f.asJSON) && console.Agrees(ctx, "Publish exactly this?"), nil
}

func (f *improveFlags) conclude(found turn.Improvement, published gitops.Revision) error {
	switch {
	case f.asJSON:
		return console.PrintJSON(struct {
			turn.Improvement
			Published gitops.Revision `json:"published_revision,omitempty"`
		}{found, published})
	case published != "":
		console.Say("Published %s as revision %s.", found.Target, published.Short())
	case found.Outcome == turn.Improved:
		console.Say("It was not published. To publish it later, save the diff, and send /apply %s FILE in amux chat.", found.Target)
	}
	return nil
}
