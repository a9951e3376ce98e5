package sandbox

import (
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// systemSettings are the parts of /etc that a sandbox may read. For most users that is all
// of it. Root could also read the private files there, such as the one with amux's keys.
var systemSettings = sync.OnceValue(func() (paths []string) {
	for _, etc := range resolve("/etc") {
		paths, _ = publicParts(etc)
	}
	return paths
})

// publicParts returns the largest files and folders at path that hold nothing which this
// user can read and others cannot. whole says that none had to be left out.
func publicParts(path string) (parts []string, whole bool) {
	info, err := os.Lstat(path)
	switch {
	case err != nil || info.Mode()&os.ModeSymlink != 0: // what a link leads to is granted, or not, by itself
		return nil, true
	case info.Mode()&0o004 == 0:
		return nil, unix.Access(path, unix.R_OK) != nil
	case !info.IsDir():
		return []string{path}, true
	}
	entries, err := os.ReadDir(path)
	whole = err == nil
	for _, entry := range entries {
		below, all := publicParts(filepath.Join(path, entry.Name()))
		parts, whole = append(parts, below...), whole && all
	}
	if whole {
		return []string{path}, true
	}
	return parts, false
}
