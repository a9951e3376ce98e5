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

	"amux/runtime/cluster"
	"amux/skills"
)

func workerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "worker",
		Short: "Run agents on other machines",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usageError{errors.New("say what to do: add, run, list or revoke")}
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
		RunE: inHome(asOwner(withStore(func(ctx context.Context, h *home, args []string) error {
			name, err := skills.ParseName(args[0])
			if err != nil {
				return usageError{err}
			}
			token, err := h.roster().Add(ctx, name)
			if err != nil {
				return err
			}
			fmt.Println(token)
			fmt.Fprintf(os.Stderr, "On the worker, put this token in AMUX_JOIN_TOKEN and start `amux worker run`. It will dial %s.\n", h.config.Cluster.Address())
			return nil
		}))),
	}
}

func workerRunCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "run",
		Short: "Run this home's agents for the server that AMUX_JOIN_TOKEN names",
		Args:  cobra.NoArgs,
		RunE: inHome(func(ctx context.Context, h *home, _ []string) error {
			token := os.Getenv("AMUX_JOIN_TOKEN")
			if token == "" {
				return errors.New("AMUX_JOIN_TOKEN is not set; set it to what `amux worker add NAME` prints on the server")
			}
			if err := h.logTo(os.Stderr, zerolog.InfoLevel); err != nil {
				return err
			}
			local, err := h.localLauncher()
			if err != nil {
				return err
			}
			return cluster.Work(ctx, cluster.WorkerOptions{
				Token: token, Home: h.path, Local: local, Agents: slices.Sorted(maps.Keys(h.config.Agents)),
				MaxAgents: h.config.MaxAgents, Version: version, Log: h.log,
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
		RunE: inHome(withStore(func(ctx context.Context, h *home, _ []string) error {
			workers, err := h.roster().List(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(workers)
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
		RunE: inHome(asOwner(withStore(func(ctx context.Context, h *home, args []string) error {
			if err := h.roster().Revoke(ctx, args[0]); err != nil {
				return err
			}
			say("Revoked %s.", args[0])
			return nil
		}))),
	}
}

// withStore opens the state database, and no library, for do.
func withStore(do action) action {
	return func(ctx context.Context, h *home, args []string) error {
		if err := h.openStore(ctx); err != nil {
			return err
		}
		h.warnOfState()
		return do(ctx, h, args)
	}
}

func (h *home) roster() cluster.Roster {
	return cluster.Roster{Home: h.path, Config: h.config.Cluster, Store: h.store}
}
