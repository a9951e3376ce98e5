package main

import (
	"slices"

	"github.com/spf13/cobra"
)

// helpGroups are the sections of amux --help, the main job first. A command that none names is listed last.
var helpGroups = []struct {
	title    string
	commands []string
}{
	{"Start here:", []string{"setup", "chat", "web", "serve", "list", "doctor"}},
	{"Read the library:", []string{"show", "diff", "history", "search"}},
	{"Run and test experts:", []string{"run", "test", "improve", "acp"}},
	{"Share experts:", []string{"import", "upstream", "export", "pull", "push", "check"}},
	{"See what the team does:", []string{"suggestions", "usage", "activity"}},
}

const introduction = `Keep your team's AI experts in git, and change them by talking.

Run "amux setup" once, then "amux chat" or "amux web". Say what should differ about
an expert: amux shows the real diff, and publishes only when you then say "publish".`

// groupCommands lays out the root's help.
func groupCommands(root *cobra.Command) {
	root.Long = introduction
	for _, group := range helpGroups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range root.Commands() {
			if slices.Contains(group.commands, command.Name()) {
				command.GroupID = group.title
			}
		}
	}
}
