package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/runtime/cluster"
	"amux/skills"
)

func workerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "worker",
		Short: "Run agents on other machines",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return console.UsageError{Err: errors.New("say what to do: add, run, list or revoke")}
		},
	}
	command.AddCommand(workerAddCommand(), workerRunCommand(), workerListCommand(), workerRevokeCommand())
	return command
}

func workerAddCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "add NAME",
		Short: "Enrol a worker, and print its join token",
		Args:  cobra.ExactArgs(1),
		RunE: inHome(asOwner(withRoster(func(ctx context.Context, roster cluster.Roster, args []string) error {
			name, err := skills.ParseName(args[0])
			if err != nil {
				return console.UsageError{Err: err}
			}
			token, err := roster.Add(ctx, name)
			if err != nil {
				return err
			}
			fmt.Println(token)
			fmt.Fprintf(os.Stderr, "On the worker, put this token in AMUX_JOIN_TOKEN and start `amux worker run`. "+
				"It will dial %s.\n", roster.Config.Address())
			return nil
		}))),
	}
}

func workerRunCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "run",
		Short: "Run this home's agents for the server that AMUX_JOIN_TOKEN names",
		Args:  cobra.NoArgs,
		RunE: inHome(func(ctx context.Context, h *home.Home, _ []string) error {
			token := os.Getenv("AMUX_JOIN_TOKEN")
			if token == "" {
				return errors.New("AMUX_JOIN_TOKEN is not set; set it to what `amux worker add NAME` prints on the server")
			}
			if err := h.LogTo(os.Stderr, zerolog.InfoLevel); err != nil {
				return err
			}
			local, err := h.LocalLauncher()
			if err != nil {
				return err
			}
			return cluster.Work(ctx, cluster.WorkerOptions{
				Token: token, Home: h.Path, Local: local, Agents: slices.Sorted(maps.Keys(h.Config.Agents)),
				MaxAgents: h.Config.MaxAgents, Version: version, Log: h.Log,
			})
		}),
	}
}

func workerListCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the workers, and say which are online",
		Args:  cobra.NoArgs,
		RunE: inHome(withRoster(func(ctx context.Context, roster cluster.Roster, _ []string) error {
			workers, err := roster.List(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return console.PrintJSON(workers)
			}
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			for _, worker := range workers {
				status := "offline"
				if worker.Online {
					status = "online"
				}
				fmt.Fprintf(table, "%s\t%s\n", worker.Name, status)
			}
			return table.Flush()
		})),
	}
	jsonFlag(command, &asJSON)
	return command
}

func workerRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "Cut a worker off, and make its token useless",
		Args:  cobra.ExactArgs(1),
		RunE: inHome(asOwner(withRoster(func(ctx context.Context, roster cluster.Roster, args []string) error {
			if err := roster.Revoke(ctx, args[0]); err != nil {
				return err
			}
			console.Say("Revoked %s.", args[0])
			return nil
		}))),
	}
}
