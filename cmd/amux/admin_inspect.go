package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"amux/gitops"
	"amux/runtime/agent"
	"amux/skills"
)

// A homeStatus is what admin status prints. A home with no library has no Packs.
type homeStatus struct {
	Version  string         `json:"version"`
	Home     string         `json:"home"`
	Local    *gitops.Status `json:"local"`
	Builtin  *gitops.Status `json:"builtin"`
	Sessions sessionsStatus `json:"sessions"`
}

type sessionsStatus struct {
	Count int   `json:"count"`
	Bytes int64 `json:"bytes"` // of their conversations and workspaces
}

func statusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Show what is served, and how much room it takes",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(func(ctx context.Context, h *home, _ []string) error {
			status, err := h.status(ctx)
			if err != nil {
				return err
			}
			h.warnOfState()
			if asJSON {
				return printJSON(status)
			}
			say("amux %s in %s", status.Version, status.Home)
			if status.Local == nil {
				say("There is no library yet.")
				return nil
			}
			printStatus(skills.Local, *status.Local)
			printStatus(skills.Builtin, *status.Builtin)
			say("\nSessions: %d, in %s. session_retention in config.yaml removes unused ones.", status.Sessions.Count, kibibytes(status.Sessions.Bytes))
			return nil
		})),
	}
	jsonFlag(command, &asJSON)
	return command
}

func (h *home) status(ctx context.Context) (homeStatus, error) {
	status := homeStatus{Version: version, Home: h.path}
	if !gitops.Exists(h.path) {
		return status, nil
	}
	if err := h.openDespiteDamage(ctx); err != nil {
		return status, err
	}
	local, err := h.library.Admin().Status(ctx, skills.Local)
	if err != nil {
		return status, err
	}
	builtin, err := h.library.Admin().Status(ctx, skills.Builtin)
	if err != nil {
		return status, err
	}
	status.Local, status.Builtin = &local, &builtin
	if status.Sessions.Bytes, err = agent.SessionBytes(h.path); err != nil {
		return status, err
	}
	status.Sessions.Count, err = h.store.Sessions().Count(ctx)
	return status, err
}

func printStatus(namespace skills.Namespace, s gitops.Status) {
	say("\n%s: %s", namespace, s.Origin)
	say("  main       %s", cmp.Or(s.Main, "missing"))
	if len(s.Findings) > 0 {
		say("  serving    %s (last-known-good), because main fails the Contract:", cmp.Or(s.Serving, "nothing"))
	}
	for _, finding := range s.Findings {
		say("             %s", finding)
	}
	say("  revisions  %d\n  experts    %d\n  Skills     %d\n  on disk    %s", s.Revisions, s.Experts, s.Skills, kibibytes(s.Bytes))
}

func kibibytes(bytes int64) string { return fmt.Sprintf("%d KiB", (bytes+1023)/1024) }

func verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Read every object and the state database, and run the whole Contract",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(func(ctx context.Context, h *home, _ []string) error {
			if err := h.openExisting(ctx); err != nil {
				return err
			}
			return h.verify(ctx)
		})),
	}
}

func (h *home) verify(ctx context.Context) error {
	problems, err := h.library.Admin().Verify(ctx)
	if err != nil {
		return err
	}
	if len(problems) > 0 {
		problems = append(problems, "For a main that fails the Contract, run `amux admin restore REVISION`. For damage, run `amux admin recover FILE` in a new home.")
	}
	if err := h.verifyState(ctx); err != nil {
		problems = append(problems, err.Error())
	}
	if len(problems) == 0 {
		say("The library and the state database are sound.")
		return nil
	}
	for _, problem := range problems {
		say("%s", problem)
	}
	return errReported
}
