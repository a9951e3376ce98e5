// Package home opens $AMUX_HOME and builds amux's services. Each step returns a value that is ready
// to use: a [Home] has the config, a [State] adds state.db, a [Library] adds the git library and its
// services, and [Library.StartHub] adds those that run agents. Closing the Home closes them all.
package home

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"amux/cmd/amux/internal/config"
	"amux/cmd/amux/internal/console"
	"amux/runtime/change"
)

// A Home is $AMUX_HOME with its config and its log, for one command.
type Home struct {
	Path    string
	Config  config.Config
	Log     zerolog.Logger
	Version string // of this amux

	remotes []*change.Remote // of the opened libraries
	closers []func() error
}

// Open finds the home and reads its config. The log goes to stderr, from warnings up.
func Open(version string) (*Home, error) {
	path, err := findPath()
	if err != nil {
		return nil, err
	}
	h := &Home{Path: path, Version: version}
	if h.Config, err = config.Load(path); err != nil {
		return nil, err
	}
	return h, h.LogTo(os.Stderr, zerolog.WarnLevel)
}

// OpenDespiteConfig opens a home to examine it, and logs only errors. If the config does not load,
// the Home has its valid entries, and configErr says what is wrong.
func OpenDespiteConfig(version string) (h *Home, configErr, err error) {
	path, err := findPath()
	if err != nil {
		return nil, nil, err
	}
	h = &Home{Path: path, Version: version}
	if err := h.LogTo(os.Stderr, zerolog.ErrorLevel); err != nil {
		return nil, nil, err
	}
	if h.Config, configErr = config.Load(path); configErr != nil {
		h.Config = config.Salvage(path)
	}
	return h, configErr, nil
}

// findPath returns the home's absolute path, and makes the folder if need be.
func findPath() (string, error) {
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

// LogTo sends the log to out, from level up unless AMUX_LOG names another.
func (h *Home) LogTo(out io.Writer, level zerolog.Level) error {
	level, err := zerolog.ParseLevel(cmp.Or(os.Getenv("AMUX_LOG"), level.String()))
	if err != nil {
		return errors.New("AMUX_LOG is not a log level; use debug, info, warn or error")
	}
	writer := zerolog.ConsoleWriter{Out: out, NoColor: true, TimeFormat: time.RFC3339}
	h.Log = zerolog.New(writer).Level(level).With().Timestamp().Logger()
	return nil
}

// OnClose adds work for Close.
func (h *Home) OnClose(closer func() error) { h.closers = append(h.closers, closer) }

// Background runs work until the home closes, which waits for it.
func (h *Home) Background(ctx context.Context, work func(context.Context) error) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running errgroup.Group
	running.Go(func() error { return work(ctx) })
	h.OnClose(func() error {
		stop()
		return running.Wait()
	})
}

// Close closes all that was opened in the home, the newest first.
func (h *Home) Close() (err error) {
	for _, closer := range slices.Backward(h.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// errReadOnlyHome is wrapped by the error of CheckWritable.
var errReadOnlyHome = errors.New("the home must be writable")

// CheckWritable names a part of the home that amux must write to and cannot, with the remedy.
// It walks the library's folders, so it is for explaining a failure, not for every start.
func (h *Home) CheckWritable() error {
	check := func(path string) error {
		switch err := unix.Access(path, unix.R_OK|unix.W_OK); {
		case errors.Is(err, unix.EROFS):
			return fmt.Errorf("%w, but %s is on a read-only file system; make it writable, or set AMUX_HOME to a copy that is",
				errReadOnlyHome, path)
		case errors.Is(err, fs.ErrPermission):
			return fmt.Errorf("%w, but this user cannot read and write %s; "+
				"make it writable (chmod -R u+rwX %s), or run amux as the user who owns it",
				errReadOnlyHome, path, h.Path)
		}
		return nil
	}
	for _, name := range []string{
		".", "state.db", "state.db-wal", "state.db-shm", "scratch", "locks", "edits", "agents", "agents/launches", "agents/sessions",
	} {
		if err := check(filepath.Join(h.Path, name)); err != nil {
			return err
		}
	}
	return fs.WalkDir(os.DirFS(h.Path), "managed-agent-packs", func(name string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.IsDir() { // git's objects are read-only files
			return nil
		}
		return check(filepath.Join(h.Path, name))
	})
}

// WarnIfReadOnly gives the remedy beside a command's failure, if the home cannot be written.
func (h *Home) WarnIfReadOnly(failure error) {
	if _, misused := errors.AsType[console.UsageError](failure); failure == nil || misused || errors.Is(failure, errReadOnlyHome) {
		return
	}
	if err := h.CheckWritable(); err != nil {
		console.Warn(err.Error())
	}
}

// WorkspacePath makes a workspace absolute. It checks that the folder exists, unless
// the path is on a worker. An empty path stays empty.
func WorkspacePath(path, worker string) (string, error) {
	if path == "" {
		return "", nil
	}
	if info, err := os.Stat(path); worker == "" && (err != nil || !info.IsDir()) {
		return "", fmt.Errorf("the workspace %s is not a folder; name one that exists", path)
	}
	return filepath.Abs(path)
}
