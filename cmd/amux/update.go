package main

import (
	"context"

	"github.com/spf13/cobra"

	"amux/gitops/refusal"
	"amux/skills"
)

func updateCommand() *cobra.Command {
	var from string
	command := &cobra.Command{
		Use:   "update",
		Short: "Install the builtin Pack; local experts are not touched",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, h *home, _ []string) (err error) {
			files := skills.BuiltinPack()
			if from != "" {
				if files, err = readPack(from, "installed"); err != nil {
					return err
				}
			}
			revision, err := h.library.InstallBuiltin(ctx, files)
			if err != nil {
				return err
			}
			say("The builtin Pack is at revision %s. New Sessions use it.", revision.Short())
			return nil
		}))),
	}
	command.Flags().StringVar(&from, "from", "", "install the Pack in `DIR` in place of this binary's")
	return command
}

// readPack returns the files of a Pack folder that keeps the Contract. purpose ends "nothing was".
func readPack(path, purpose string) (skills.Files, error) {
	folder, err := openPackFolder(path)
	if err != nil {
		return nil, err
	}
	defer folder.root.Close()
	pack, report := skills.Load(folder)
	if !report.OK() {
		refused := refusal.New(refusal.ContractViolation, "The Pack in %s fails the Contract, so nothing was %s.", path, purpose)
		refused.Findings = report.Findings
		return nil, refused
	}
	return skills.ReadUnits(folder, unitsOf(pack)...)
}
