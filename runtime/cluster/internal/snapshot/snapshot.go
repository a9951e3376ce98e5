// Package snapshot moves an expert's files to a worker by their hash, and keeps them there.
package snapshot

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"amux/skills"
)

// A Hash is the SHA-256 of what Write makes of some files.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// ErrCorrupt says that an archive is not the one that its hash names.
var ErrCorrupt = errors.New("the snapshot does not match its hash")

// Write writes a tar archive. The same files always give the same bytes.
func Write(w io.Writer, files skills.Files) error {
	archive := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: name, Size: int64(len(files[name].Data)), Mode: 0o644}
		if files[name].Executable {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(files[name].Data); err != nil {
			return err
		}
	}
	return archive.Close()
}

// Sum returns the hash of files.
func Sum(files skills.Files) (Hash, error) {
	sum := sha256.New()
	err := Write(sum, files)
	return Hash(sum.Sum(nil)), err
}

// read unpacks an archive, but not before it has verified it.
func read(r io.ReadSeeker, want Hash) (skills.Files, error) {
	sum := sha256.New()
	if _, err := io.Copy(sum, r); err != nil {
		return nil, err
	}
	if Hash(sum.Sum(nil)) != want {
		return nil, ErrCorrupt
	}
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	archive, files := tar.NewReader(r), skills.Files{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		data := make([]byte, header.Size)
		if _, err := io.ReadFull(archive, data); err != nil {
			return nil, err
		}
		files[header.Name] = skills.File{Data: data, Executable: header.Mode&0o100 != 0}
	}
}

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
