package harness

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func init() {
	register("exits CODE PROGRAM [ARG...]", 2, func(s *script, args []string) {
		code, err := 0, s.Exec(args[1], args[2:]...)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			code, err = exit.ExitCode(), nil
		}
		s.Check(err)
		if strconv.Itoa(code) != args[0] {
			s.Fatalf("exit code %d, want %s", code, args[0])
		}
	})
}

// A process is an amux that runs beside the script.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	log    string // the file that holds its stderr

	exited chan struct{} // closed once err is set
	err    error
}

// spawn starts amux with the script's environment. It is killed when the script ends.
func (s *script) spawn(args ...string) *process {
	log, err := os.CreateTemp(s.work, "*.log")
	s.Check(err)
	defer log.Close()
	stdout, stdoutEnd, err := os.Pipe()
	s.Check(err)
	defer stdoutEnd.Close()

	cmd := exec.Command(s.Getenv("AMUX"), args...)
	cmd.Dir, cmd.Env = s.MkAbs("."), s.environ()
	cmd.Stdout, cmd.Stderr = stdoutEnd, log
	stdin, err := cmd.StdinPipe()
	s.Check(err)
	s.Check(cmd.Start())

	p := &process{cmd: cmd, stdin: stdin, stdout: stdout, log: log.Name(), exited: make(chan struct{})}
	state[leftovers](s).excused = false // it clears up after one that was killed
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	s.onEnd(func() {
		p.kill(s)
		if text, _ := os.ReadFile(p.log); s.t.Failed() && len(text) > 0 {
			s.t.Logf("stderr of amux %s:\n%s", strings.Join(args, " "), text)
		}
		_ = stdout.Close()
	})
	return p
}

// environ returns the script's variables, which testscript gives only to a program.
func (s *script) environ() []string {
	file := filepath.Join(s.work, ".environ")
	s.Check(s.Exec("/bin/sh", "-c", `/usr/bin/env -0 >"$0"`, file))
	return strings.Split(strings.TrimSuffix(s.ReadFile(file), "\x00"), "\x00")
}

// wait returns nil once amux has exited with 0.
func (p *process) wait() error {
	select {
	case <-p.exited:
		return p.err
	case <-time.After(patience):
		return errors.New("amux did not exit")
	}
}

// awaitLog waits until its stderr matches a pattern.
func (p *process) awaitLog(s *script, pattern string) {
	wanted := regexp.MustCompile(pattern)
	s.eventually("the log matches "+pattern, func() bool { return wanted.MatchString(s.ReadFile(p.log)) })
}

// kill ends amux alone, as a crash would. What it started must then end unasked.
func (p *process) kill(s *script) {
	if p.cmd.Process.Signal(syscall.SIGKILL) == nil {
		state[leftovers](s).excused = true
	}
	<-p.exited
}
