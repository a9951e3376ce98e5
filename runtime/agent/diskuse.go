package agent

import (
	"errors"
	"io/fs"
	"path/filepath"
)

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
