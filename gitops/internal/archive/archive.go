// Package archive is the file format of a backup: a zip of a flat folder,
// marked with a version.
package archive

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

const (
	// mark is the zip's comment.
	mark    = "amux backup, format %d"
	version = 1

	// Write does not compress, so its members are no larger than the archive. The
	// allowance is for a backup that someone has packed again with a zip tool.
	maxGrowth, allowance = 2, 16 << 20
	maxMembers           = 1000
)

var errForeign = errors.New("not a whole amux backup")

// Write archives the files in dir. They are stored as they are, since git has compressed the bulk.
func Write(out io.Writer, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	w := zip.NewWriter(out)
	for _, entry := range entries {
		if err := add(w, filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return errors.Join(w.SetComment(fmt.Sprintf(mark, version)), w.Close())
}

func add(w *zip.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: info.Name(), Method: zip.Store, Modified: info.ModTime()}
	header.SetMode(0o600)
	member, err := w.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(member, file)
	}
	return err
}

// Open opens an archive whose format this amux reads, and that would not unpack to
// much more than its own size. Reading a member checks its size and its CRC.
func Open(path string) (*zip.ReadCloser, error) {
	r, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errForeign
	} else if err != nil {
		return nil, err
	}
	var found int
	if _, err = fmt.Sscanf(r.Comment, mark, &found); err != nil {
		err = errForeign
	} else if found > version {
		err = fmt.Errorf("a newer amux wrote it (format %d, and this one reads up to %d); upgrade amux", found, version)
	} else {
		err = checkSize(path, r.File)
	}
	if err != nil {
		_ = r.Close()
		return nil, err
	}
	return r, nil
}

func checkSize(path string, members []*zip.File) error {
	if len(members) > maxMembers {
		return fmt.Errorf("it holds %d files, and a backup has at most %d", len(members), maxMembers)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	limit := uint64(info.Size())*maxGrowth + allowance
	left := limit
	for _, member := range members {
		if member.UncompressedSize64 > left {
			return fmt.Errorf("it would unpack to more than %d MiB, which is too much for a backup of %d KiB", limit>>20, info.Size()>>10)
		}
		left -= member.UncompressedSize64
	}
	return nil
}
