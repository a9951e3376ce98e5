package main

import (
	"os"

	"github.com/spf13/cobra"

	"amux/runtime/agent"
	"amux/runtime/agent/builtin"
)

func agentCommand() *cobra.Command {
	return &cobra.Command{
		Use:    agent.BuiltinCommand,
		Short:  "Run the built-in agent over ACP; amux starts this itself",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return builtin.Serve(command.Context(), os.Stdin, os.Stdout)
		},
	}
}

func relayCommand() *cobra.Command {
	return &cobra.Command{
		Use:    agent.RelayCommand + " FILE",
		Short:  "Offer amux's tools over stdio; an agent starts this itself",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return builtin.Relay(command.Context(), args[0], os.Stdin, os.Stdout)
		},
	}
}
