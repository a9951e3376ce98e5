package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Shelve removes what is kept of a Session that has ended, except a workspace of its own that holds files.
// It returns the path of that, or nothing. Forget removes it too.
func (l *Local) Shelve(session string) (workspace string, _ error) {
	dir, err := sessionDir(l.home, session)
	if err != nil {
		return "", err
	}
	if workspace = filepath.Join(l.home, OwnWorkspace(session)); !holdsFiles(workspace) {
		return "", removeTree(dir)
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); path != workspace {
			err = errors.Join(err, removeTree(path))
		}
	}
	return workspace, err
}

// holdsFiles reports whether anything but folders is under dir. A folder that cannot be read may hold files.
func holdsFiles(dir string) (holds bool) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) || err == nil && entry.IsDir() {
			return nil
		}
		holds = true
		return fs.SkipAll
	})
	return holds
}

// OwnWorkspace returns where a Session's own workspace is, under the home of the machine that runs it.
func OwnWorkspace(session string) string { return filepath.Join(sessionsDir, session, "workspace") }
