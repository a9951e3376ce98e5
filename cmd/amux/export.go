package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/interop"
)

// An exporter is one run of amux export.
type exporter struct {
	all, update bool
	agents      []string
}

func exportCommand() *cobra.Command {
	var ex exporter
	command := &cobra.Command{
		Use:     "export {REF | --all} DIR",
		Short:   "Write experts and their Skills into a project, where coding agents read them",
		Example: "  amux export local/reviewer ~/project\n  amux export --all ~/project --for claude,codex --update",
		Args: func(_ *cobra.Command, args []string) error {
			if ex.all && len(args) != 1 || !ex.all && len(args) != 2 {
				return errors.New("name an expert and a folder, or --all and a folder")
			}
			return nil
		},
		RunE: inHome(asOwner(readingLibrary(ex.run))),
	}
	flags := command.Flags()
	flags.BoolVar(&ex.all, "all", false, "write every local expert and Skill that has no label")
	flags.StringSliceVar(&ex.agents, "for", []string{string(interop.Claude)},
		"the `AGENTS` to write for: claude, codex, opencode, or all")
	flags.BoolVar(&ex.update, "update", false,
		"replace what an earlier export wrote, or an import took from there, unless it has been edited since")
	return command
}

func (ex *exporter) run(ctx context.Context, lib *home.Library, args []string) error {
	agents, err := interop.ParseCodingAgents(ex.agents)
	if err != nil {
		return console.UsageError{Err: fmt.Errorf("--for: %w", err)}
	}
	var ref skills.Ref
	if !ex.all {
		if ref, err = refArgument(ctx, lib, args[0]); err != nil {
			return err
		}
	}
	export, err := lib.Catalog.Export(ctx, console.Owner(ctx), ref, agents)
	if err != nil {
		return err
	}
	dir := args[len(args)-1]
	if conflicts, err := export.Write(dir, ex.update); err != nil {
		return err
	} else if len(conflicts) > 0 {
		refused := refusal.New(refusal.AlreadyExists,
			"Nothing was exported, because these files would be lost. Move them away, or name another folder.")
		refused.Findings = conflicts
		return refused
	}
	what := ref.String()
	if ex.all {
		what = fmt.Sprintf("all that has no label (experts: %d, Skills: %d)", len(export.Experts), len(export.Skills))
	}
	console.Say("Exported %s to %s, under %s.", what, dir, strings.Join(export.Roots(), ", "))
	var losses []string
	losers := map[string][]string{}
	for _, expert := range export.Experts {
		for _, loss := range interop.Losses(expert, agents) {
			if losers[loss] = append(losers[loss], string(expert.Name)); len(losers[loss]) == 1 {
				losses = append(losses, loss)
			}
		}
	}
	for _, loss := range losses {
		console.Say("Warning: %s: %s.", strings.Join(losers[loss], ", "), loss)
	}
	return nil
}
