// Package snapshot moves an expert's files to a worker by their hash, and keeps them there.
package snapshot

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"slices"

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
