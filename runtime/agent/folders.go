package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"amux/gitops/refusal"
	"amux/runtime/sandbox"
)

// Under the home, agents/launches/<id> lasts as long as a process, and
// <id>.lock is held meanwhile. agents/sessions/<session> lasts until Forget.
const (
	launchesDir = "agents/launches"
	sessionsDir = "agents/sessions"
	lockSuffix  = ".lock"
	filesDir    = "files" // beside a workspace of the Session's own; see sessionFiles
)

// folders are the places of one launch. All are absolute.
type folders struct {
	home      string
	launch    string // private, and removed with the process
	profile   string // AMUX_PROFILE_DIR
	state     string // private, and kept between the launches of one thread of a Session
	workspace string
	files     sessionFiles
	original  string // what the workspace is a copy of, if it is one

	lock *flock.Flock
}

func (f folders) skills() string { return filepath.Join(f.profile, "skills") }

// shell holds the home of the built-in agent's shell. It is beside the state, which a sandboxed agent can change.
func (f folders) shell() string { return filepath.Join(filepath.Dir(f.state), "shell") }

// mark is a variable that only this launch's processes have.
func (f folders) mark() string { return "AMUX_PROFILE_DIR=" + f.profile }

// variables are those that every agent of a launch gets, and its shell.
func (f folders) variables(spec Spec) []string {
	// From a workspace in the home, git must not find a repository around it.
	return []string{"PWD=" + f.workspace, f.mark(), "AMUX_SESSION_ID=" + spec.Session, "GIT_CEILING_DIRECTORIES=" + f.home}
}

func sessionDir(home, session string) (string, error) {
	if !filepath.IsLocal(session) || session == "." || filepath.Base(session) != session {
		return "", fmt.Errorf("the Session id %q cannot name a folder", session)
	}
	return filepath.Join(home, sessionsDir, session), nil
}

func makeFolders(ctx context.Context, home string, spec Spec) (folders, error) {
	f := folders{home: home, launch: filepath.Join(home, launchesDir, uuid.NewString())}
	kept := f.launch
	var err error
	if !spec.Task {
		if kept, err = sessionDir(home, spec.Session); err != nil {
			return f, err
		}
	}
	f.profile, f.state, f.workspace = filepath.Join(f.launch, "profile"), filepath.Join(kept, "state"), filepath.Join(kept, "workspace")
	f.files = sessionFilesIn(kept, spec.Member)
	if spec.Thread != "" {
		if !filepath.IsLocal(spec.Thread) {
			return f, fmt.Errorf("the thread %q cannot name a folder", spec.Thread)
		}
		f.state = filepath.Join(kept, "threads", spec.Thread, "state")
	}
	if spec.Workspace != "" {
		if info, err := os.Stat(spec.Workspace); err != nil || !info.IsDir() {
			return f, refusal.New(refusal.NotFound, "the workspace %s is not a folder; create it, or choose another", spec.Workspace)
		}
		if spec.CopyOf == "" {
			if f.workspace, err = filepath.Abs(spec.Workspace); err != nil {
				return f, err
			}
		}
	}

	// The lock comes before its folder, so that no sweep finds the folder unlocked.
	if err := os.MkdirAll(filepath.Dir(f.launch), 0o700); err != nil {
		return f, fmt.Errorf("make the agent's folders: %w", err)
	}
	f.lock = flock.New(f.launch + lockSuffix)
	if err := f.lock.Lock(); err != nil {
		return f, fmt.Errorf("lock the agent's folder: %w", err)
	}
	for _, dir := range append([]string{f.profile, f.state, f.workspace, f.files.attachments, f.files.output}, f.files.readable...) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return f, errors.Join(fmt.Errorf("make the agent's folders: %w", err), f.release())
		}
	}
	for _, dir := range spec.Attachments {
		if _, err := os.Stat(filepath.Join(home, dir)); err == nil {
			f.files.readable = append(f.files.readable, filepath.Join(home, dir))
		}
	}
	if err := spec.Files.Write(f.profile); err != nil {
		return f, errors.Join(fmt.Errorf("copy the expert's files: %w", err), f.release())
	}
	if spec.Task && spec.Workspace == "" {
		if err := spec.Inputs.Write(f.workspace); err != nil {
			return f, errors.Join(fmt.Errorf("put the Task's files in its workspace: %w", err), f.release())
		}
	}
	if f.original, err = f.copyWorkspace(ctx, spec); err != nil {
		return f, errors.Join(fmt.Errorf("copy the workspace: %w", err), f.release())
	}
	return f, nil
}

// copyWorkspace returns the folder that it has copied, if any.
func (f folders) copyWorkspace(ctx context.Context, spec Spec) (string, error) {
	original := spec.Workspace
	if spec.CopyOf == "" {
		return "", nil
	} else if original == "" {
		session, err := sessionDir(f.home, spec.CopyOf)
		if err != nil {
			return "", err
		}
		original = filepath.Join(session, "workspace")
		if _, err := os.Stat(original); errors.Is(err, fs.ErrNotExist) {
			return "", nil // that Session has not run on this machine
		}
	}
	original, err := filepath.Abs(original)
	if err != nil {
		return "", err
	}
	return original, copyWorkspace(ctx, original, f.workspace, f.home)
}

func (f folders) release() error {
	return errors.Join(sandbox.RemoveTree(f.launch), os.RemoveAll(f.lock.Path()), f.lock.Unlock())
}

// sweepLaunches removes the folders whose amux has died.
func sweepLaunches(home string) error {
	entries, err := os.ReadDir(filepath.Join(home, launchesDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		f := folders{launch: filepath.Join(home, launchesDir, entry.Name())}
		f.lock = flock.New(f.launch + lockSuffix)
		abandoned, failed := f.lock.TryLock()
		if abandoned {
			failed = f.release()
		}
		err = errors.Join(err, failed)
	}
	return err
}

// SessionFolder returns where a Session's files are, under the home of the machine that runs it.
func SessionFolder(session string) string { return filepath.Join(sessionsDir, session) }

// SessionBytes returns the size of the conversations and workspaces that agents keep in home.
// It leaves out what is in a folder that an agent has closed to its user.
func SessionBytes(home string) (total int64, err error) {
	sessions := filepath.Join(home, sessionsDir)
	err = filepath.WalkDir(sessions, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				total += info.Size()
			}
		}
		gone := errors.Is(err, fs.ErrNotExist) // no agent has run, or one has just removed a file
		if gone || errors.Is(err, fs.ErrPermission) && path != sessions {
			return nil
		}
		return err
	})
	return total, err
}
