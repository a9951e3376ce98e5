package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"amux/bridge/terminal"
)

// errReadOnlyHome is wrapped by the error of checkWritable.
var errReadOnlyHome = errors.New("the home must be writable")

// checkWritable names a part of the home that amux must write to and cannot, with the remedy.
// It walks the library's folders, so it is for explaining a failure, not for every start.
func (h *home) checkWritable() error {
	check := func(path string) error {
		switch err := unix.Access(path, unix.W_OK); {
		case errors.Is(err, unix.EROFS):
			return fmt.Errorf("%w, but %s is on a read-only file system; make it writable, or set AMUX_HOME to a copy that is", errReadOnlyHome, path)
		case errors.Is(err, fs.ErrPermission):
			return fmt.Errorf("%w, but this user cannot write to %s; make it writable (chmod -R u+w %s), or run amux as the user who owns it",
				errReadOnlyHome, path, h.path)
		}
		return nil
	}
	for _, name := range []string{".", "state.db", "state.db-wal", "state.db-shm"} {
		if err := check(filepath.Join(h.path, name)); err != nil {
			return err
		}
	}
	return fs.WalkDir(os.DirFS(h.path), "managed-agent-packs", func(name string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.IsDir() { // git's objects are read-only files
			return nil
		}
		return check(filepath.Join(h.path, name))
	})
}

// warnIfReadOnly gives the remedy beside a command's failure, if the home cannot be written.
func (h *home) warnIfReadOnly(failure error) {
	if _, misused := errors.AsType[usageError](failure); failure == nil || misused || errors.Is(failure, errReadOnlyHome) {
		return
	}
	if err := h.checkWritable(); err != nil {
		fmt.Fprintln(os.Stderr, "amux: warning:", terminal.Visible(err.Error()))
	}
}
