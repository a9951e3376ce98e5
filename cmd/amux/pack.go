package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/suite"
)

func checkCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "check DIR",
		Short: "Run the Contract on a Pack folder",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			folder, err := openPackFolder(args[0])
			if err != nil {
				return err
			}
			defer folder.root.Close()
			pack, report := skills.Load(folder)
			saved := suite.Read(folder, unitsOf(pack)...)
			report.Warnings = append(append(report.Warnings, saved.Warnings...), suite.Unchecked(saved.Cases)...)
			if asJSON {
				err = console.PrintJSON(report)
			} else {
				printReport(pack, report)
			}
			if err == nil && !report.OK() {
				return console.ErrReported
			}
			return err
		},
	}
	jsonFlag(command, &asJSON)
	return command
}

func printReport(pack *skills.Pack, report skills.Report) {
	for _, finding := range report.Findings {
		console.Say("%s", finding)
	}
	for _, warning := range report.Warnings {
		console.Say("%s", bridge.English.Warning(warning))
	}
	if report.OK() {
		console.Say("The Pack keeps the Contract. Experts: %d, Skills: %d, warnings: %d.",
			len(pack.Profiles()), len(pack.Skills()), len(report.Warnings))
	} else {
		console.Say("The Pack fails the Contract. Errors: %d, warnings: %d.", len(report.Findings), len(report.Warnings))
	}
	if slices.ContainsFunc(report.Warnings, func(w skills.Warning) bool { return w.Code == suite.BadSuite }) {
		console.Say("A suite cannot be read, so amux test fails for each expert that has it.")
	}
}

func unitsOf(pack *skills.Pack) []skills.Unit {
	units := []skills.Unit{skills.ManifestUnit}
	for _, profile := range pack.Profiles() {
		units = append(units, skills.ProfileUnit(profile.Name))
	}
	for _, skill := range pack.Skills() {
		units = append(units, skills.SkillUnit(skill.Name))
	}
	return units
}

// A packFolder is a Pack on disk. If the folder is a git clone, its .git is ignored.
type packFolder struct {
	fs.FS

	root *os.Root
}

func openPackFolder(path string) (packFolder, error) {
	root, err := os.OpenRoot(path)
	if err != nil {
		return packFolder{}, fmt.Errorf("%w; name a folder that holds pack.yaml", err)
	}
	return packFolder{root.FS(), root}, nil
}

// ReadDir implements fs.ReadDirFS.
func (p packFolder) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(p.FS, name)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return name == "." && e.Name() == ".git" }), err
}

func updateCommand() *cobra.Command {
	var from string
	command := &cobra.Command{
		Use:   "update",
		Short: "Install the builtin Pack; local experts are not touched",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, lib *home.Library, _ []string) (err error) {
			files := skills.BuiltinPack()
			if from != "" {
				if files, err = readPack(from, "installed"); err != nil {
					return err
				}
			}
			revision, err := lib.Git.InstallBuiltin(ctx, files)
			if err != nil {
				return err
			}
			console.Say("The builtin Pack is at revision %s. New Sessions use it.", revision.Short())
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
