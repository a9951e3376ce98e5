package main

import (
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"amux/bridge"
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
			report.Warnings = append(report.Warnings, suite.Read(folder, unitsOf(pack)...).Warnings...)
			if asJSON {
				err = printJSON(report)
			} else {
				printReport(pack, report)
			}
			if err == nil && !report.OK() {
				return errReported
			}
			return err
		},
	}
	jsonFlag(command, &asJSON)
	return command
}

func printReport(pack *skills.Pack, report skills.Report) {
	for _, finding := range report.Findings {
		say("%s", finding)
	}
	for _, warning := range report.Warnings {
		say("%s", bridge.English.Warning(warning))
	}
	if report.OK() {
		say("The Pack keeps the Contract. Experts: %d, Skills: %d, warnings: %d.", len(pack.Profiles()), len(pack.Skills()), len(report.Warnings))
	} else {
		say("The Pack fails the Contract. Errors: %d, warnings: %d.", len(report.Findings), len(report.Warnings))
	}
	if slices.ContainsFunc(report.Warnings, func(w skills.Warning) bool { return w.Code == suite.BadSuite }) {
		say("A suite cannot be read, so amux test fails for each expert that has it.")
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
