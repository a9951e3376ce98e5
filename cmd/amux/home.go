package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"amux/bridge/terminal"
	"amux/cmd/amux/internal/config"
	"amux/gitops"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
)

// A home is $AMUX_HOME, opened by one command.
type home struct {
	path   string
	config config.Config
	log    zerolog.Logger

	// Set by openLibrary.
	library  *gitops.Library
	store    *state.Store
	pipeline *change.Pipeline
	catalog  *experts.Catalog
	settings *experts.Settings
	remote   *change.Remote
	// damage is what is wrong with state.db, if store is a temporary stand-in for it.
	damage error

	pushing bool // set by keepPushing
	closers []func() error
}

// An action is the work of a command.
type action func(ctx context.Context, h *home, args []string) error

// inHome runs do with the config read, and closes whatever it opens.
func inHome(do action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) (err error) {
		h := &home{}
		if h.path, err = homePath(); err != nil {
			return err
		}
		if h.config, err = config.Load(h.path); err != nil {
			return err
		}
		if err := h.logTo(os.Stderr, zerolog.WarnLevel); err != nil {
			return err
		}
		defer func() { h.warnIfReadOnly(err) }()
		defer func() { err = errors.Join(err, h.close()) }()
		defer h.pushInBackground()
		return do(command.Context(), h, args)
	}
}

// asOwner refuses to run do from inside an agent's Session. It is a guard rail
// for agents with a shell, and no boundary: they could unset the variable.
func asOwner(do action) action {
	return func(ctx context.Context, h *home, args []string) error {
		if runByAgent() {
			return errors.New("this command acts as the owner, and AMUX_SESSION_ID says that an agent is running it; ask the owner to run it")
		}
		return do(ctx, h, args)
	}
}

// owner is the authority of the person at the command line, for as long as ctx lasts.
func owner(ctx context.Context) turn.Caller {
	return turn.Caller{Sender: terminal.Owner(), Conversation: turn.Conversation{Private: true}, Life: ctx}
}

// viewer is owner, unless an agent runs the command: that sees nothing confidential.
func viewer(ctx context.Context) turn.Caller {
	if runByAgent() {
		return turn.Caller{Life: ctx}
	}
	return owner(ctx)
}

func runByAgent() bool { return os.Getenv("AMUX_SESSION_ID") != "" }

// withLibrary opens the library and the state database for do.
func withLibrary(do action) action {
	return func(ctx context.Context, h *home, args []string) error {
		if err := h.openLibrary(ctx); err != nil {
			return err
		}
		return do(ctx, h, args)
	}
}

// homePath returns the home's absolute path, and makes the folder if need be.
func homePath() (string, error) {
	path := os.Getenv("AMUX_HOME")
	if path == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", errors.New("neither AMUX_HOME nor HOME is set; set AMUX_HOME to the folder that amux should use")
		}
		path = filepath.Join(user, ".amux")
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", fmt.Errorf("%w; set AMUX_HOME to a folder that you can write", err)
	}
	return filepath.Abs(path)
}

// logTo sends the log to out, from level up unless AMUX_LOG names another.
func (h *home) logTo(out io.Writer, level zerolog.Level) error {
	level, err := zerolog.ParseLevel(cmp.Or(os.Getenv("AMUX_LOG"), level.String()))
	if err != nil {
		return errors.New("AMUX_LOG is not a log level; use debug, info, warn or error")
	}
	writer := zerolog.ConsoleWriter{Out: out, NoColor: true, TimeFormat: time.RFC3339}
	h.log = zerolog.New(writer).Level(level).With().Timestamp().Logger()
	return nil
}

// openLibrary opens the state database and the library. It warns of a database
// that was lost, and refuses one that is damaged.
func (h *home) openLibrary(ctx context.Context) error {
	if err := h.openStore(ctx); err != nil {
		return err
	}
	if err := h.openPipeline(ctx); err != nil {
		return err
	}
	h.warnOfState()
	return nil
}

// openPipeline opens the library. The store is opened first, so that an opened
// library proves that the home has had a database.
func (h *home) openPipeline(ctx context.Context) (err error) {
	if h.library, err = gitops.Open(ctx, h.path, h.log); err != nil {
		return err
	}
	h.onClose(h.library.Close)
	if h.damage == nil {
		if err := h.library.Admin().FinishRecovery(ctx, func(dir string) error { return h.store.Recover(ctx, dir) }); err != nil {
			return err
		}
	}
	if h.pipeline, err = change.NewPipeline(ctx, h.library, h.store, h.config.Authoring, h.deployment()); err != nil {
		return err
	}
	h.catalog = &experts.Catalog{Library: h.library, Origins: h.pipeline.Origins, Keys: h.pipeline.Deployment.Keys}
	h.settings = experts.NewSettings(h.library, h.store, h.pipeline.RefuseKeysIn)
	h.remote = change.NewRemote(h.pipeline, h.config.Remote, h.log)
	return nil
}

func (h *home) onClose(closer func() error) { h.closers = append(h.closers, closer) }

func (h *home) close() (err error) {
	for _, closer := range slices.Backward(h.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
