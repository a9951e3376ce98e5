package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
)

const (
	// maxMessage is the longest message that a server may send, in bytes.
	maxMessage = 16 << 20
	// maxUnread is how many messages may wait for a server to read them.
	maxUnread = 1024
)

// A stream is a server's standard input and output. It ends the connection when the server
// exits or sends an endless line. A write never waits for the server to read: the SDK would
// hold up every other call meanwhile, whatever their deadlines.
type stream struct {
	io.ReadWriteCloser
	end    context.CancelCauseFunc
	unread chan []byte
	line   int // bytes read since the last line break
}

// newStream writes to process until life is over.
func newStream(life context.Context, end context.CancelCauseFunc, process io.ReadWriteCloser) *stream {
	s := &stream{ReadWriteCloser: process, end: end, unread: make(chan []byte, maxUnread)}
	go func() {
		for life.Err() == nil {
			select {
			case message := <-s.unread:
				if _, err := process.Write(message); err != nil {
					end(err)
				}
			case <-life.Done():
			}
		}
	}()
	return s
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.ReadWriteCloser.Read(p)
	if last := bytes.LastIndexByte(p[:n], '\n'); last >= 0 {
		s.line = n - last - 1
	} else if s.line += n; s.line > maxMessage {
		err = fmt.Errorf("it sent a message over %d MiB", maxMessage>>20)
	}
	if err != nil {
		s.end(fmt.Errorf("it has ended (%w)", err))
		return n, io.EOF
	}
	return n, nil
}

func (s *stream) Write(p []byte) (int, error) {
	select {
	case s.unread <- bytes.Clone(p):
		return len(p), nil
	default:
		err := errors.New("it does not read its input")
		s.end(err)
		return 0, err
	}
}
