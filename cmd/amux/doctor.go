package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"amux/cmd/amux/internal/config"
	"amux/gitops"
	"amux/skills"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check git, the config, the library, the agents and the bots, and say what to mend",
		Args:  cobra.NoArgs,
		// Not inHome, which stops at a broken config.
		RunE: func(command *cobra.Command, _ []string) (err error) {
			h := &home{}
			if h.path, err = homePath(); err != nil {
				return err
			}
			if err := h.logTo(os.Stderr, zerolog.ErrorLevel); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, h.close()) }()
			return (&doctor{home: h}).run(command.Context())
		},
	}
}

// A doctor examines a home, and goes on whatever it finds.
type doctor struct {
	*home
	salvaged bool // the config is only the sound part of a broken one
}

func (d *doctor) run(ctx context.Context) error {
	r := newReport(ctx)
	d.checkConfig(r)
	if gitVersion, err := gitops.GitVersion(ctx); err != nil {
		r.Fail("git", err)
		r.Warn("library", errors.New("not checked, as that needs git"))
	} else {
		r.Pass("git", "%s", gitVersion)
		d.checkLibrary(ctx, r)
		d.checkRemote(ctx, r)
		if problem := d.verifyState(ctx); problem != nil {
			r.Fail("state", problem)
		}
	}
	d.checkSandbox(r)
	d.checkAgents(ctx, r)
	d.checkNeeds(ctx, r)
	d.checkBots(ctx, r)
	d.checkListener(r)

	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted before every check had run")
	case *r.failures > 0:
		say("\nTo mend: %d. Run amux doctor again afterwards.", *r.failures)
		return errReported
	}
	say("\namux is ready.")
	return nil
}

func (d *doctor) checkConfig(r report) {
	const topic = "config"
	var err error
	if d.config, err = config.Load(d.path); err != nil {
		d.config, d.salvaged = config.Salvage(d.path), true
		for fault := range strings.Lines(err.Error()) {
			r.Fail(topic, errors.New(fault))
		}
		return
	}
	file := config.Path(d.path)
	if _, err := os.Stat(file); err != nil {
		r.Pass(topic, "there is no %s, so the defaults apply", file)
	} else {
		r.Pass(topic, "%s", file)
	}
}

// checkLibrary leaves reading every object to admin verify, which holds up publishing meanwhile.
func (d *doctor) checkLibrary(ctx context.Context, r report) {
	const topic = "library"
	if err := d.checkWritable(); err != nil {
		r.Fail(topic, err)
		return
	}
	status, err := d.status(ctx)
	switch {
	case err != nil:
		r.Fail(topic, fmt.Errorf("it cannot be opened (%w); if it is damaged, run `amux admin recover FILE` on a backup, in a new home", err))
	case status.Local == nil:
		r.Pass(topic, "none yet; amux creates it when it is first used")
	case len(status.Local.Findings) > 0:
		r.Fail(topic, fmt.Errorf("main fails the Contract (%s), so no expert can be changed; mend it with a commit, or run `amux admin restore REVISION`", status.Local.Findings[0]))
	case len(status.Builtin.Findings) > 0:
		r.Fail(topic, fmt.Errorf("the builtin Pack fails the Contract (%s); run `amux update`", status.Builtin.Findings[0]))
	default:
		r.Pass(topic, "revision %s (experts: %d local, %d builtin)", status.Local.Main.Short(), status.Local.Experts, status.Builtin.Experts)
	}
}

// lacksExpert reports false if the library is there but could not be opened.
func (d *doctor) lacksExpert(ctx context.Context, ref skills.Ref) bool {
	if d.library == nil {
		return ref.Namespace == skills.Local && !gitops.Exists(d.path)
	}
	_, err := d.library.Latest(ctx, ref)
	return err != nil
}

func (d *doctor) checkListener(r report) {
	const topic = "workers"
	if d.config.Cluster.Listen == "" {
		return
	}
	switch listening, err := d.roster().Listening(); {
	case err != nil:
		r.Fail(topic, err)
	case listening:
		r.Pass(topic, "amux is listening on %s", d.config.Cluster.Listen)
	default:
		r.Pass(topic, "%s is free for amux to listen on", d.config.Cluster.Listen)
	}
}
