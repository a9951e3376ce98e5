package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"amux/gitops/refusal"
	"amux/skills/bom"
)

// maxLine is the most bytes in one line of input.
const maxLine = 8 << 20

var errLongLine = refusal.New(refusal.InvalidRequest,
	"the line is longer than %d MiB; send less, or put the text in a file", maxLine>>20)

// An input reads a file until a context ends. Unlike a plain Read, it can be
// cancelled without consuming input that is meant for the file's next reader.
type input struct {
	fd                      int
	cancelRead, cancelWrite *os.File // a pipe; closing cancelWrite interrupts a Read
	unwatch                 func() bool
}

func openInput(ctx context.Context, f *os.File) (*input, error) {
	cancelRead, cancelWrite, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	unwatch := context.AfterFunc(ctx, func() { _ = cancelWrite.Close() })
	return &input{fd: int(f.Fd()), cancelRead: cancelRead, cancelWrite: cancelWrite, unwatch: unwatch}, nil
}

// close leaves the file itself open.
func (in *input) close() {
	in.unwatch()
	_ = in.cancelWrite.Close()
	_ = in.cancelRead.Close()
}

func (in *input) Read(p []byte) (int, error) {
	if _, err := in.await(nil); err != nil {
		return 0, err
	}
	n, err := unix.Read(in.fd, p)
	switch {
	case err != nil:
		return 0, os.NewSyscallError("read", err)
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

// waiting reports whether there is input that a Read would return at once.
func (in *input) waiting() bool {
	ready, _ := in.await(&unix.Timeval{})
	return ready
}

// await uses select because macOS cannot poll a terminal.
func (in *input) await(timeout *unix.Timeval) (ready bool, err error) {
	cancelRead := int(in.cancelRead.Fd())
	for {
		var fds unix.FdSet
		fds.Set(in.fd)
		fds.Set(cancelRead)
		switch _, err := unix.Select(max(in.fd, cancelRead)+1, &fds, nil, nil, timeout); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return false, os.NewSyscallError("select", err)
		case fds.IsSet(cancelRead):
			return false, context.Canceled
		default:
			return fds.IsSet(in.fd), nil
		}
	}
}

// readLine returns the next line without its ending or a byte order mark. It
// skips a line of over limit bytes, and returns errLongLine in its place.
func readLine(r *bufio.Reader, limit int) (string, error) {
	const crlf = "\r\n"
	var parts spool // a growing buffer would take several times the room of a long line
	for {
		part, err := r.ReadSlice('\n')
		if parts.size <= len(bom.Mark)+limit+len(crlf) {
			_, _ = parts.Write(part) // text reports a failure
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		line, lost := parts.text()
		if lost != nil {
			return "", fmt.Errorf("keep a long line in the temporary folder: %w", lost)
		}
		line = bom.Trim(line)
		if err != nil && (!errors.Is(err, io.EOF) || len(line) == 0) {
			return "", err
		}
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if len(line) > limit {
			return "", errLongLine
		}
		return line, nil
	}
}

// exitError is what a chat returns when reading stopped with err.
func exitError(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}
