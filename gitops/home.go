package gitops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops/internal/disk"
	"amux/gitops/internal/git"
	"amux/skills"
)

// A homeDir is the folder that holds a library. It has the publish lock, makes repositories and lends
// scratch space, none of which needs an open Pack.
type homeDir struct {
	dir     string // absolute
	git     git.Git
	scratch disk.Scratch
	log     zerolog.Logger

	committer Committer
}

// openHome finds git, and removes the scratch folders of processes that were killed.
func openHome(ctx context.Context, dir string, log zerolog.Logger) (*homeDir, error) {
	program, err := git.Find(ctx)
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	h := &homeDir{dir: dir, git: program, scratch: disk.Scratch{Home: dir}, log: log}
	return h, h.scratch.Sweep(log)
}

// localDir returns the path of the local Pack's repository.
func (h *homeDir) localDir() string { return repositoryDir(h.dir, skills.Local) }

const mainRef = "refs/heads/main"

// repositoryDir returns the path of a Pack's repository. Its hint files are in the same
// folder.
func repositoryDir(home string, namespace skills.Namespace) string {
	return filepath.Join(home, "managed-agent-packs", string(namespace), "origin.git")
}

// repositoryConfig is set in every Pack's repository, including one that was made by hand.
var repositoryConfig = []string{
	"receive.hiderefs=refs/", // refuses every push; unlike a hook, the pusher cannot override it
	"gc.auto=0",              // amux repacks, under the publish lock
	"maintenance.auto=false",
	"core.fsync=objects,derived-metadata,reference", // by default git syncs neither loose objects nor refs
}

// prepareRepository configures the repository at dir. If there is none, it creates one that
// holds the files from first.
func (h *homeDir) prepareRepository(ctx context.Context, dir string, first func() skills.Files) error {
	if !disk.Absent(dir) {
		return h.configure(ctx, dir)
	}
	err := h.createRepository(ctx, dir, func(fresh git.Git, _ string) error {
		baseline := message("Start the library", []Trailer{{OperationTrailer, "baseline"}})
		if err := fresh.Import(ctx, mainRef, git.ID{}, baseline, first()); err != nil || dir != h.localDir() {
			return err
		}
		return h.committer.adopt(ctx, fresh, baseline)
	})
	if errors.Is(err, fs.ErrExist) { // another process was first
		return nil
	}
	return err
}

// createRepository builds and fills a repository in a scratch folder and renames it to dir, so
// it appears whole or not at all. If dir exists by then, the error is fs.ErrExist.
func (h *homeDir) createRepository(ctx context.Context, dir string, fill func(fresh git.Git, freshDir string) error) error {
	return h.scratch.Use(func(scratch string) error {
		fresh := filepath.Join(scratch, "origin.git")
		if err := h.initRepository(ctx, fresh); err != nil {
			return err
		}
		if err := fill(h.git.Bare(fresh), fresh); err != nil {
			return err
		}
		if err := errors.Join(disk.SyncTree(fresh), os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
			return err
		}
		if err := os.Rename(fresh, dir); err != nil {
			return err
		}
		pack := filepath.Dir(dir)
		return errors.Join(disk.Sync(pack), disk.Sync(filepath.Dir(pack)), disk.Sync(h.dir))
	})
}

// initRepository makes an empty repository. It appends repositoryConfig to the config file, to
// save running git for each setting.
func (h *homeDir) initRepository(ctx context.Context, dir string) error {
	if _, err := h.git.Run(ctx, nil, "init", "-q", "--bare", "--template=", "--object-format=sha1", "-b", "main", dir); err != nil {
		return err
	}
	path := filepath.Join(dir, "config")
	config, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for _, line := range repositoryConfig {
		section, setting, _ := strings.Cut(line, ".")
		config = fmt.Appendf(config, "[%s]\n\t%s\n", section, setting)
	}
	return os.WriteFile(path, config, 0o600)
}

// configure adopts a repository that may have been made by hand.
func (h *homeDir) configure(ctx context.Context, dir string) error {
	repository := h.git.Bare(dir)
	listing, err := repository.Run(ctx, nil, "config", "--local", "--list")
	if err != nil {
		return unreadable(dir, err)
	}
	set := strings.Split(string(listing), "\n")
	switch {
	case slices.Contains(set, "extensions.objectformat=sha256"):
		return fmt.Errorf("%s names its objects by SHA-256, and amux needs SHA-1; "+
			"copy it with git fast-export and git fast-import", dir)
	case slices.Contains(set, "extensions.refstorage=reftable"):
		return fmt.Errorf("%s keeps its refs in a reftable; run `git refs migrate --ref-format=files` there", dir)
	}
	missing := slices.DeleteFunc(slices.Clone(repositoryConfig), func(line string) bool { return slices.Contains(set, line) })
	if len(missing) == 0 {
		return nil
	}
	return h.locked(ctx, func(lock *os.File) error {
		if err := removeStale(dir, "config.lock", "HEAD.lock"); err != nil {
			return err
		}
		commands := [][]string{{"symbolic-ref", "HEAD", mainRef}} // so that a clone gets main
		for _, line := range missing {
			key, value, _ := strings.Cut(line, "=")
			commands = append(commands, []string{"config", "--local", "--replace-all", key, value})
		}
		for _, args := range commands {
			if _, err := repository.Holding(lock).Run(ctx, nil, args...); err != nil {
				return err
			}
		}
		return nil
	})
}

func unreadable(repository string, err error) error {
	return fmt.Errorf("%s cannot be read (%w); if it is damaged, move it away and run `amux admin recover FILE`", repository, err)
}

// Locked runs work while no process can publish. work must not publish.
func (l *Library) Locked(ctx context.Context, work func() error) error {
	return l.home.locked(ctx, func(*os.File) error { return work() })
}

// locked holds the publish lock during work. Each git process that writes to a Pack's
// repository inherits the lock, so the lock stays held if git outlives amux.
func (h *homeDir) locked(ctx context.Context, work func(lock *os.File) error) error {
	return h.holding(ctx, publishLock, work)
}

const publishLock = "publish.lock"

// holding waits for the lock of this name, and holds it during work.
func (h *homeDir) holding(ctx context.Context, name string, work func(lock *os.File) error) error {
	for {
		if ran, err := h.ifFree(name, work); ran || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// ifUnlocked runs work under the publish lock if that is free now, and otherwise skips it.
func (h *homeDir) ifUnlocked(work func(lock *os.File) error) (ran bool, err error) {
	return h.ifFree(publishLock, work)
}

func (h *homeDir) ifFree(name string, work func(lock *os.File) error) (ran bool, err error) {
	lock, err := os.OpenFile(filepath.Join(h.dir, name), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return false, err
	}
	defer lock.Close()
	if err := disk.Flock(lock, syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, work(lock)
}

// refLocks are the files that block a move of main.
var refLocks = []string{mainRef + ".lock", "HEAD.lock"}

// removeStale removes git's lock files from a repository. The caller holds the publish lock,
// so they can only have been left by a git that was killed.
func removeStale(repository string, names ...string) error {
	for _, name := range names {
		if err := os.Remove(filepath.Join(repository, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// clearDeadLocks removes the ref locks of a killed git without waiting for the
// next publish, since they also block a commit made by hand.
func (h *homeDir) clearDeadLocks() error {
	if !slices.ContainsFunc(refLocks, func(name string) bool { return !disk.Absent(filepath.Join(h.localDir(), name)) }) {
		return nil
	}
	_, err := h.ifUnlocked(func(*os.File) error {
		time.Sleep(time.Second) // give a git that someone ran by hand time to finish
		return removeStale(h.localDir(), refLocks...)
	})
	return err
}
