package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"amux/gitops/source"
	"amux/runtime/change"
	"amux/skills"
)

// An importer is one run of amux import.
type importer struct {
	request     change.Import
	only        []string
	as, ref     string
	yes, asJSON bool
	progress    progress
}

func importCommand() *cobra.Command {
	var im importer
	command := &cobra.Command{
		Use:   "import SOURCE",
		Short: "Add the Skills, subagents and experts of a folder, a file, an archive or a repository",
		Args:  cobra.ExactArgs(1),
		RunE:  inHome(asOwner(withLibrary(im.run))),
	}
	flags := command.Flags()
	flags.StringVar(&im.request.Path, "path", "", "look only at `SUBDIR` of the source")
	flags.StringVar(&im.ref, "ref", "", "take this branch, tag or commit, by its `NAME`, and not the default branch")
	flags.StringArrayVar(&im.only, "only", nil, "take only the Skill or subagent of this `NAME`; may be repeated")
	flags.StringVar(&im.as, "as", "", "also make an expert of this `NAME` that uses the Skills")
	flags.BoolVar(&im.request.Follow, "follow", false, "remember the source, so that /follow can update each expert from it")
	flags.BoolVar(&im.request.Update, "update", false, "also replace the Skills that came from this source, after showing the diff")
	flags.BoolVarP(&im.yes, "yes", "y", false, "do not ask")
	jsonFlag(command, &im.asJSON)
	return command
}

func (im *importer) run(ctx context.Context, h *home, args []string) error {
	if err := im.parse(args[0]); err != nil {
		return err
	}
	result, err := h.pipeline.Import(ctx, owner(ctx), im.request, func(summary change.Imported) (bool, error) { return im.confirm(ctx, summary) })
	im.progress.clear()
	switch {
	case err != nil:
		return err
	case result.Revision == "" && !result.Empty():
		return errors.New("nothing was imported")
	case im.asJSON:
		if err := printJSON(result); err != nil || !result.Refused() {
			return err
		}
	case im.yes || result.Empty():
		if err := summarize(ctx, os.Stdout, result); err != nil {
			return err
		}
	}
	if result.Refused() {
		return errors.New("nothing was imported, because all that was found was skipped; the list says why")
	} else if result.Empty() {
		say("There is nothing to import.")
		return nil
	}
	say("Imported %s as revision %s.", result.Count(), result.Revision.Short())
	if len(result.Experts) > 0 {
		say("To talk to one: amux chat --profile %s", result.Experts[0])
	} else if len(result.Skills) > 0 {
		say("To have an expert use a Skill, ask for that in amux chat, or import again with --as NAME.")
	}
	return nil
}

func (im *importer) parse(address string) (err error) {
	r := &im.request
	if r.From, err = source.Parse(address); err != nil {
		return err
	}
	if r.From, err = r.From.At(im.ref); err != nil {
		return err
	}
	for _, typed := range im.only {
		name, ok := skills.NameFrom(strings.TrimPrefix(typed, "local/"))
		if !ok {
			return usageError{fmt.Errorf("--only: %q is not a name", typed)}
		}
		r.Only = append(r.Only, name)
	}
	if im.as != "" {
		if r.As, err = skills.ParseName(strings.TrimPrefix(im.as, "local/")); err != nil {
			return usageError{fmt.Errorf("--as: %w", err)}
		}
	}
	r.Attended, r.Progress = isTerminal(os.Stdin), im.progress.show
	return nil
}

func (im *importer) confirm(ctx context.Context, summary change.Imported) (bool, error) {
	im.progress.clear()
	agreed := im.yes
	if !agreed {
		out := os.Stdout
		if im.asJSON {
			out = os.Stderr
		}
		if err := summarize(ctx, out, summary); err != nil {
			return false, err
		}
		if !isTerminal(os.Stdin) {
			return false, errors.New("nothing was imported, because there is no terminal to ask at; add --yes to import this")
		}
		agreed = agrees(ctx, fmt.Sprintf("Import %s?", summary.Count()))
	}
	if agreed {
		im.progress.show("Committing", 0, -1)
	}
	return agreed, nil
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// A progress draws a progress bar, if stderr is a terminal.
type progress struct {
	stage string
	bar   *progressbar.ProgressBar
}

// show updates the bar. A total of -1 means unknown, and draws a spinner.
func (p *progress) show(stage string, done, total int) {
	if stage != p.stage {
		p.clear()
		if p.stage = stage; isTerminal(os.Stderr) {
			p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(stage),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetPredictTime(false),
				progressbar.OptionSetRenderBlankState(true)) // else a spinner is not drawn, and its first frame races with its ticker
		}
	}
	if p.bar != nil {
		_ = p.bar.Set(done) // a bar that cannot be drawn is no reason to stop
	}
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
	*p = progress{}
}
