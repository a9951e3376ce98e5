package git

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

const shell = "/bin/sh"

// A watchdog ends a git, and the helpers that it started, if this process dies first. It is a shell that
// reads git's id from a pipe, and then acts if the pipe closes. A parent-death signal would not
// reach git's helpers, which hold the connection, and macOS has none.
type watchdog struct {
	process *exec.Cmd
	pipe    *os.File
}

func startWatchdog() (*watchdog, error) {
	in, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	process := exec.Command(shell, "-c", `read -r git || exit; read -r _; kill -s TERM -- "-$git" || kill -s TERM "$git"`)
	process.Stdin, process.Dir, process.Env = in, "/", []string{}
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // a signal to this process's group spares it
	if err := process.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the shell that watches git: %w", err), pipe.Close())
	}
	return &watchdog{process, pipe}, nil
}

// watch has c tell the watchdog its id before it becomes git, so that git never runs unwatched.
func (w *watchdog) watch(c *exec.Cmd) {
	c.Args = append([]string{shell, "-c", `echo $$ >&3 && exec "$@" 3>&-`, "git", c.Path}, c.Args[1:]...)
	c.Path, c.ExtraFiles = shell, []*os.File{w.pipe}
}

// dismiss ends the watchdog without its acting, which spares what git leaves running on purpose, such as a credential cache.
func (w *watchdog) dismiss() {
	_, _, _ = w.process.Process.Kill(), w.process.Wait(), w.pipe.Close() // it holds nothing that could be lost
}
