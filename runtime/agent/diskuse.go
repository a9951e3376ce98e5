package agent

import (
	"errors"
	"io/fs"
	"path/filepath"
)

// SessionBytes returns the size of the conversations and workspaces that agents keep in home.
func SessionBytes(home string) (total int64, err error) {
	err = filepath.WalkDir(filepath.Join(home, sessionsDir), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				total += info.Size()
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // no agent has run, or one has just removed a file
			return nil
		}
		return err
	})
	return total, err
}
