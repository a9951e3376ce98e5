package agent

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"amux/runtime/sandbox"
	values "amux/runtime/turn"
)

// A KeptFolder outlasts its Session, because it holds files that may be nowhere else. It is plain data.
type KeptFolder struct {
	Path       string
	OwnersOnly bool // no member's turn could read it
}

// Shelve removes what is kept of a Session that has ended, except a workspace of its own that holds files,
// and each output folder that holds a file which was never sent. It returns those. Forget removes them too.
func (l *Local) Shelve(session string) (kept []KeptFolder, _ error) {
	dir, err := sessionDir(l.home, session)
	if err != nil {
		return nil, err
	}
	if workspace := filepath.Join(dir, "workspace"); holdsFiles(workspace, func(string) bool { return false }) {
		kept = append(kept, KeptFolder{Path: workspace})
	}
	for _, member := range []bool{false, true} {
		if files := sessionFilesIn(dir, member); holdsFiles(files.output, files.wasSent) {
			kept = append(kept, KeptFolder{Path: files.output, OwnersOnly: !member})
		}
	}
	return kept, removeExcept(dir, kept)
}

// holdsFiles reports whether anything is under dir but folders, and the regular files that may be ignored.
// A folder that cannot be read may hold files.
func holdsFiles(dir string, ignore func(path string) bool) (holds bool) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) || err == nil && (entry.IsDir() || entry.Type().IsRegular() && ignore(path)) {
			return nil
		}
		holds = true
		return fs.SkipAll
	})
	return holds
}

// removeExcept removes path, but for the kept folders and the way to them.
func removeExcept(path string, kept []KeptFolder) error {
	if slices.ContainsFunc(kept, func(k KeptFolder) bool { return k.Path == path }) {
		return nil
	} else if !slices.ContainsFunc(kept, func(k KeptFolder) bool { return strings.HasPrefix(k.Path, path+"/") }) {
		return sandbox.RemoveTree(path)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		err = errors.Join(err, removeExcept(filepath.Join(path, entry.Name()), kept))
	}
	return err
}

// A Digest stands for the content of a file.
type Digest [sha256.Size]byte

func (f sessionFiles) sentMark(d Digest) string {
	return filepath.Join(f.sent, hex.EncodeToString(d[:]))
}

// wasSent reports whether a file, as it is now, has been delivered under any name.
func (f sessionFiles) wasSent(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	if _, err = io.Copy(hash, io.LimitReader(file, values.MaxFileBytes+1)); err == nil {
		_, err = os.Stat(f.sentMark(Digest(hash.Sum(nil))))
	}
	return err == nil
}
