package agent

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// exitGrace is how long an agent has to end by itself, or to let go of its pipes.
const exitGrace = time.Second

// killMarkedScript kills the processes that have $1 in their environment. That finds
// those that left the group, as the commands of an agent's shell do. It needs /proc.
const killMarkedScript = `for file in $(grep -lsxzF -e "${1:?}" /proc/[0-9]*/environ); do file=${file%/*}; kill -s KILL "${file##*/}"; done`

// guardScript kills its process group once its input ends. Only amux holds the
// other end, so that happens even when amux is killed, on Linux and macOS alike.
const guardScript = `trap '' HUP INT TERM; read -r line; (` + killMarkedScript + `); kill -s KILL 0`

// A child is an agent's process. It and all that it starts live in a process
// group of their own, which a guard leads.
type child struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	stderr *stderrLog
	exited chan struct{} // closed once the whole group has been killed
}

// startChild starts cmd. mark is a NAME=VALUE of cmd.Env that no other launch has. If it is
// not empty, every process that inherits it is killed when the child ends.
func startChild(cmd *exec.Cmd, mark string, stderr *stderrLog) (*child, error) {
	group, killGroup, err := startGuard(mark)
	if err != nil {
		return nil, err
	}
	cmd.Stderr, cmd.WaitDelay = stderr, exitGrace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	c := &child{cmd: cmd, stderr: stderr, exited: make(chan struct{})}
	if err := c.start(); err != nil {
		killGroup()
		return nil, err
	}
	go func() {
		defer close(c.exited)
		_ = cmd.Wait() // Read reports ProcessState
		killGroup()
		stderr.endLine()
		_ = c.stdout.SetReadDeadline(time.Now().Add(exitGrace)) // a daemon that left the group may hold the pipe
	}()
	return c, nil
}

// start makes its own pipe for stdout, since Wait would close exec's before it is drained.
func (c *child) start() error {
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer childEnd.Close()
	c.stdout, c.cmd.Stdout = stdout, childEnd
	if c.stdin, err = c.cmd.StdinPipe(); err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		_ = stdout.Close()
	}
	return err
}

func shell(script, argument string) *exec.Cmd {
	sh := exec.Command("/bin/sh", "-c", script, "amux-guard", argument)
	sh.Dir, sh.Env = "/", []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
	return sh
}

func startGuard(mark string) (group int, kill func(), err error) {
	guard := shell(guardScript, mark)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil { // guard keeps it open until Wait
		return 0, nil, err
	}
	if err := guard.Start(); err != nil {
		return 0, nil, err
	}
	return guard.Process.Pid, func() {
		// Until the guard is waited for, no other group can have its id.
		_ = syscall.Kill(-guard.Process.Pid, syscall.SIGKILL)
		_ = guard.Wait()
		if mark != "" {
			_ = shell(killMarkedScript, mark).Run() // fails if one has just ended
		}
	}, nil
}

func (c *child) Write(p []byte) (int, error) { return c.stdin.Write(p) }

// Read ends with the reason why the agent has gone.
func (c *child) Read(p []byte) (int, error) {
	n, err := c.stdout.Read(p)
	if err == nil {
		return n, nil
	}
	c.awaitExit()
	if last := c.stderr.lastLines(); last != "" {
		return n, fmt.Errorf("%v: %s", c.cmd.ProcessState, last)
	}
	return n, errors.New(c.cmd.ProcessState.String())
}

// stop closes the agent's input, and kills it if that does not end it.
func (c *child) stop() {
	_ = c.stdin.Close()
	c.awaitExit()
	_ = c.stdout.Close()
}

func (c *child) awaitExit() {
	if c.exitsInTime() {
		return
	}
	// A sandbox that is cancelled kills all that is in it, also what has left the group.
	if c.cmd.Cancel != nil && c.cmd.Cancel() == nil && c.exitsInTime() {
		return
	}
	_ = c.cmd.Process.Kill() // fails only if it has just ended
	<-c.exited
}

func (c *child) exitsInTime() bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(exitGrace):
		return false
	}
}
