package main

import (
	"os"

	"github.com/spf13/cobra"

	"amux/runtime/document"
)

func documentCommand() *cobra.Command {
	return &cobra.Command{
		Use:    document.Command + " FILE",
		Short:  "Print the words of an attached document; amux starts this itself, in the sandbox",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return document.Serve(args[0], os.Stdout) },
	}
}
