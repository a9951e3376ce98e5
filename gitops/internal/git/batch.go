package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

// A batch is a running git that answers requests, one at a time.
type batch struct {
	requests *bufio.Writer
	replies  *bufio.Reader

	stdin, stdout *os.File
	cancel        context.CancelFunc
	done          chan struct{}
	err           error // git's, once done is closed
}

func (g Git) startBatch(ctx context.Context, args ...string) (*batch, error) {
	// Real pipes: with an io.Pipe, os/exec would wait for more input after git has ended.
	gitIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stdout, gitOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, gitIn.Close(), stdin.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	b := &batch{
		requests: bufio.NewWriterSize(stdin, 32<<10), replies: bufio.NewReaderSize(stdout, 32<<10),
		stdin: stdin, stdout: stdout, cancel: cancel, done: make(chan struct{}),
	}
	go func() {
		defer close(b.done)
		b.err = g.run(ctx, gitIn, gitOut, args)
		_, _ = gitIn.Close(), gitOut.Close() // wakes whoever waits for a reply
	}()
	return b, nil
}

// ask sends what was written to requests, and returns the reply's first line.
func (b *batch) ask() (string, error) {
	if err := b.requests.Flush(); err != nil {
		return "", err
	}
	line, err := b.replies.ReadString('\n')
	return strings.TrimSuffix(line, "\n"), err
}

// close ends git and waits for it. It may be called again.
func (b *batch) close() error {
	_, _ = b.stdin.Close(), b.stdout.Close()
	defer b.cancel()
	defer time.AfterFunc(grace, b.cancel).Stop()
	<-b.done
	return b.err
}

// fail ends a git that stopped answering. It returns git's own error if there is one.
func (b *batch) fail(err error) error {
	return cmp.Or(b.close(), fmt.Errorf("git stopped answering: %w", err))
}
