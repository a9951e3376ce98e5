package snapshot

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"amux/skills"
)

// A Cache is a folder of archives. Each archive is checked against its hash on every use, so
// the folder needs no fsync, and any file in it may be removed at any time.
type Cache struct {
	Dir   string
	Limit int64 // bytes; those least recently used go first
	Log   zerolog.Logger
}

// Get returns the files with this hash. If the cache has no valid copy, it calls fetch to
// write one.
func (c Cache) Get(hash Hash, fetch func(io.Writer) error) (skills.Files, error) {
	path := filepath.Join(c.Dir, hash.String()+".tar")
	files, err := load(path, hash)
	if err == nil {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // at worst it is evicted early
		return files, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		c.Log.Warn().Err(err).Str("file", path).Msg("fetching a cached snapshot again")
	}

	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(c.Dir, "*.part")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(file.Name())
	defer file.Close()
	if err := fetch(file); err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	if files, err = read(file, hash); err != nil {
		return nil, err
	}
	if err := errors.Join(os.Rename(file.Name(), path), c.evict()); err != nil {
		c.Log.Warn().Err(err).Msg("could not keep the cache of snapshots in order")
	}
	return files, nil
}

func load(path string, hash Hash) (skills.Files, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(file, hash)
}

func (c Cache) evict() error {
	entries, err := os.ReadDir(c.Dir)
	var kept []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			kept = append(kept, info)
		}
	}
	slices.SortFunc(kept, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for _, info := range kept {
		if size += info.Size(); size > c.Limit {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.Dir, info.Name())))
		}
	}
	return err
}
