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
				if files, err = readPack(from); err != nil {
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

// readPack returns the files of a Pack folder that keeps the Contract.
func readPack(path string) (skills.Files, error) {
	folder, err := openPackFolder(path)
	if err != nil {
		return nil, err
	}
	defer folder.root.Close()
	pack, report := skills.Load(folder)
	if !report.OK() {
		refused := refusal.New(refusal.ContractViolation, "The Pack in %s fails the Contract, so nothing was installed.", path)
		refused.Findings = report.Findings
		return nil, refused
	}
	units := []skills.Unit{skills.ManifestUnit}
	for _, profile := range pack.Profiles() {
		units = append(units, skills.ProfileUnit(profile.Name))
	}
	for _, skill := range pack.Skills() {
		units = append(units, skills.SkillUnit(skill.Name))
	}
	return skills.ReadUnits(folder, units...)
}
