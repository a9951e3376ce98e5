package terminal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"amux/runtime/turn"
)

const spoolMemory = 256 << 10

// A spool holds bytes in memory, or on disk once there are more than spoolMemory. A write that fails is reported
// when they are read. Its file has no name, so it goes when it is closed or collected.
type spool struct {
	short []byte
	file  *os.File
	size  int
	err   error
}

func (s *spool) Write(p []byte) (int, error) {
	s.short, s.size = append(s.short, p...), s.size+len(p)
	if len(s.short) <= spoolMemory {
		return len(p), nil
	}
	if s.file == nil && s.err == nil {
		if s.file, s.err = os.CreateTemp("", "amux-input-"); s.err == nil {
			s.err = os.Remove(s.file.Name())
		}
	}
	if s.err == nil {
		_, s.err = s.file.Write(s.short)
	}
	s.short = s.short[:0]
	return len(p), nil
}

// open reads all that was written. It may be called once.
func (s *spool) open(context.Context) (io.ReadCloser, error) {
	rest := bytes.NewReader(s.short)
	if s.file == nil {
		return io.NopCloser(rest), s.err
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil || s.err != nil {
		return nil, errors.Join(s.err, err, s.file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(s.file, rest), s.file}, nil
}

// text returns all that was written, and allocates no more than that.
func (s *spool) text() (string, error) {
	if s.size == len(s.short) {
		return string(s.short), nil
	}
	content, err := s.open(context.Background())
	if err != nil {
		return "", err
	}
	defer content.Close()
	var text strings.Builder
	text.Grow(s.size)
	_, err = io.Copy(&text, content)
	return text.String(), err
}

// spooled returns copies of files, so that a message which waits for its turn does not keep its line in memory.
func spooled(ctx context.Context, files []turn.File) (copies []turn.File) {
	for _, file := range files {
		s := &spool{}
		if content, err := file.Open(ctx); err != nil {
			s.err = err
		} else if file.Size <= turn.MaxFileBytes { // a larger one is never opened
			_, err = io.Copy(s, content)
			s.err = errors.Join(s.err, err, content.Close())
		}
		file.Open = s.open
		copies = append(copies, file)
	}
	return copies
}
