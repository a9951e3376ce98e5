package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/bridge/visible"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/gitops/source"
	"amux/runtime/change"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/interop"
)

// An importer is one run of amux import.
type importer struct {
	request     change.Import
	only        []string
	as, ref     string
	yes, asJSON bool
	progress    console.Progress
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
	flags.BoolVar(&im.request.Update, "update", false, "also merge this source's changes into what came from it, after showing the diff")
	preferFlag(command, &im.request.Prefer)
	flags.BoolVarP(&im.yes, "yes", "y", false, "do not ask")
	jsonFlag(command, &im.asJSON)
	return command
}

func (im *importer) run(ctx context.Context, lib *home.Library, args []string) error {
	if err := im.parse(args[0]); err != nil {
		return err
	}
	result, err := lib.Pipeline.Import(ctx, console.Owner(ctx), im.request, func(summary change.Imported) (bool, error) {
		return im.confirm(ctx, summary)
	})
	im.progress.Clear()
	switch {
	case err != nil:
		return err
	case result.Revision == "" && !result.Empty():
		return errors.New("nothing was imported")
	case im.asJSON:
		if err := console.PrintJSON(result); err != nil || !result.Refused() {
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
		console.Say("There is nothing to import.")
		return nil
	}
	console.Say("Imported %s as revision %s.", result.Count(), result.Revision.Short())
	if len(result.Experts) > 0 {
		console.Say("To talk to one: amux chat --profile %s", result.Experts[0])
	} else if len(result.Skills) > 0 {
		console.Say("To have an expert use a Skill, ask for that in amux chat, or import again with --as NAME.")
	}
	return nil
}

func (im *importer) parse(address string) (err error) {
	r := &im.request
	if r.Prefer != "" && !r.Update {
		return console.UsageError{Err: errors.New("--prefer settles the conflicts of --update; add that too")}
	}
	if r.From, err = source.Parse(address); err != nil {
		return err
	}
	if r.From, err = r.From.At(im.ref); err != nil {
		return err
	}
	for _, typed := range im.only {
		name, ok := skills.NameFrom(strings.TrimPrefix(typed, "local/"))
		if !ok {
			return console.UsageError{Err: fmt.Errorf("--only: %q is not a name", typed)}
		}
		r.Only = append(r.Only, name)
	}
	if im.as != "" {
		if r.As, err = skills.ParseName(strings.TrimPrefix(im.as, "local/")); err != nil {
			return console.UsageError{Err: fmt.Errorf("--as: %w", err)}
		}
	}
	r.Attended, r.Progress = console.IsTerminal(os.Stdin), im.progress.Show
	return nil
}

func (im *importer) confirm(ctx context.Context, summary change.Imported) (bool, error) {
	im.progress.Clear()
	agreed := im.yes
	if !agreed {
		out := os.Stdout
		if im.asJSON {
			out = os.Stderr
		}
		if err := summarize(ctx, out, summary); err != nil {
			return false, err
		}
		if !console.IsTerminal(os.Stdin) {
			return false, errors.New("nothing was imported, because there is no terminal to ask at; add --yes to import this")
		}
		agreed = console.Agrees(ctx, fmt.Sprintf("Import %s?", summary.Count()))
	}
	if agreed {
		im.progress.Show("Committing", 0, -1)
	}
	return agreed, nil
}

// summarize prints what an import adds and updates, and what it leaves out.
func summarize(ctx context.Context, out *os.File, summary change.Imported) error {
	var lines []string
	list := func(title string, n int, names any) {
		if n > 0 {
			lines = append(lines, fmt.Sprintf("%s (%d): %s", title, n, strings.Trim(fmt.Sprint(names), "[]")))
		}
	}
	list("Experts", len(summary.Experts), summary.Experts)
	list("Skills", len(summary.Skills), summary.Skills)
	list("Updated experts", len(summary.UpdatedExperts), summary.UpdatedExperts)
	list("Updated Skills", len(summary.Updated), summary.Updated)
	lines = append(lines, folded(summary.Skipped, func(s interop.Skip) (kind, path, line string) {
		return s.Reason, s.Path, "Skipped " + strings.Join(strings.Fields(s.Path+": "+s.Reason), " ")
	})...)
	lines = append(lines, folded(summary.Warnings, func(w skills.Warning) (kind, path, line string) {
		return string(w.Code), w.Path, bridge.English.Warning(w)
	})...)
	if summary.Diff != "" {
		preview := bridge.Event{Post: turn.Preview{Diff: summary.Diff}, Text: "What the import changes:"}
		if _, err := terminal.NewPrinter(out).Show(ctx, preview); err != nil {
			return err
		}
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(out, visible.Text(line)); err != nil {
			return err
		}
	}
	return nil
}

// folded returns a line for each item, but only one for many of a kind, so that a common kind
// does not hide a rare one.
func folded[T any](items []T, describe func(T) (kind, path, line string)) (lines []string) {
	const few = 3
	type group struct{ paths, lines []string }
	var groups []*group
	byKind := map[string]*group{}
	for _, item := range items {
		kind, path, line := describe(item)
		if byKind[kind] == nil {
			byKind[kind] = &group{}
			groups = append(groups, byKind[kind])
		}
		g := byKind[kind]
		g.paths, g.lines = append(g.paths, path), append(g.lines, line)
	}
	for _, g := range groups {
		if len(g.lines) <= few {
			lines = append(lines, g.lines...)
			continue
		}
		others := strings.Join(strings.Fields(strings.Join(g.paths[1:few+1], ", ")), " ")
		lines = append(lines, fmt.Sprintf("%s (and %d more of this kind, such as %s; --json lists them)",
			g.lines[0], len(g.lines)-1, others))
	}
	return lines
}
