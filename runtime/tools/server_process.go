package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"amux/runtime/sandbox"
)

const (
	// exitGrace is how long a server has to end by itself once its input is closed.
	exitGrace = time.Second
	// The end of a server's standard error is kept to explain its exit. Far more is
	// kept than is quoted, so that a key is masked before the text is cut.
	keptStderr, quotedStderr = 16 << 10, 400
)

// A process is a server's command. Reading it ends with an error that says how it exited.
type process struct {
	io.WriteCloser
	stdout *os.File
	kill   context.CancelFunc
	exited chan struct{}
	why    error // set before exited closes
}

// startProcess runs the server in the sandbox, with a network and a folder of its own that outlasts it.
func (s *server) startProcess() (_ io.ReadWriteCloser, err error) {
	folder := filepath.Join(s.options.Sandbox.Home, "mcp-servers", s.name)
	env, err := sandbox.Environment(folder, true)
	if err != nil {
		return nil, err
	}
	for name, value := range expandAll(s.config.Env) {
		env = append(env, name+"="+value)
	}
	ctx, kill := context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			kill()
		}
	}()
	cmd, err := s.options.Sandbox.Command(ctx, sandbox.Command{
		Args: s.config.Command, Dir: folder, Env: env, Read: sandbox.ProgramFiles(s.config.Command), Write: []string{folder}, Network: true,
	})
	if err != nil {
		return nil, err
	}
	// Wait would close exec's own pipe before the last answer has been read from it.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p, stderr := &process{stdout: stdout, kill: kill, exited: make(chan struct{})}, &tail{}
	cmd.Stdout, cmd.Stderr = theirs, stderr
	if p.WriteCloser, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = stdout.Close()
		return nil, err
	}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ProcessState says more
		p.why = errors.New(cmd.ProcessState.String())
		if said := strings.Join(strings.Fields(s.mask(string(*stderr))), " "); said != "" {
			p.why = fmt.Errorf("%w: %s", p.why, strings.ToValidUTF8(said[max(0, len(said)-quotedStderr):], ""))
		}
	}()
	return p, nil
}

func (p *process) Read(data []byte) (int, error) {
	n, err := p.stdout.Read(data)
	if err != nil {
		p.awaitExit()
		return n, p.why
	}
	return n, nil
}

// Write waits for the exit if the server is gone, so that the error can say why.
func (p *process) Write(data []byte) (int, error) {
	n, err := p.WriteCloser.Write(data)
	if err != nil {
		p.awaitExit()
		return n, fmt.Errorf("it has ended (%w)", p.why)
	}
	return n, nil
}

// Close ends the server and all that it started. It may be called more than once.
func (p *process) Close() error {
	_ = p.WriteCloser.Close()
	p.awaitExit()
	_ = p.stdout.Close()
	return nil
}

func (p *process) awaitExit() {
	defer p.kill()
	defer time.AfterFunc(exitGrace, p.kill).Stop()
	<-p.exited
}

// A tail keeps the last bytes that were written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-keptStderr):]
	return len(data), nil
}

const (
	// maxMessageBytes is the longest message that a server may send, in bytes.
	maxMessageBytes = 16 << 20
	// maxUnread is how many messages may wait for a server to read them.
	maxUnread = 1024
)

// A serverPipes is a server's standard input and output. It ends the connection when the server
// exits or sends an endless line. A write never waits for the server to read: the SDK would
// hold up every other call meanwhile, whatever their deadlines.
type serverPipes struct {
	io.ReadWriteCloser
	end    context.CancelCauseFunc
	unread chan []byte
	line   int // bytes read since the last line break
}

// newServerPipes writes to process until life is over.
func newServerPipes(life context.Context, end context.CancelCauseFunc, process io.ReadWriteCloser) *serverPipes {
	s := &serverPipes{ReadWriteCloser: process, end: end, unread: make(chan []byte, maxUnread)}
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

func (s *serverPipes) Read(p []byte) (int, error) {
	n, err := s.ReadWriteCloser.Read(p)
	if last := bytes.LastIndexByte(p[:n], '\n'); last >= 0 {
		s.line = n - last - 1
	} else if s.line += n; s.line > maxMessageBytes {
		err = fmt.Errorf("it sent a message over %d MiB", maxMessageBytes>>20)
	}
	if err != nil {
		s.end(fmt.Errorf("it has ended (%w)", err))
		return n, io.EOF
	}
	return n, nil
}

func (s *serverPipes) Write(p []byte) (int, error) {
	select {
	case s.unread <- bytes.Clone(p):
		return len(p), nil
	default:
		err := errors.New("it does not read its input")
		s.end(err)
		return 0, err
	}
}
