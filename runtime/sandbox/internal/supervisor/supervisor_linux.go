package supervisor

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	processName     = "amux-sandbox"
	exitCannotStart = 126 // as in a shell
	notSetUp        = "the sandbox could not be set up, so nothing was run"
)

func init() {
	if len(os.Args) == 0 || os.Args[0] != processName {
		return
	}
	status, err := supervise(parseArgs(os.Args[1:]))
	if err != nil {
		fmt.Fprintln(os.Stderr, "amux:", err)
		status = exitCannotStart
	}
	syscall.Exit(status) // os.Exit would run a test binary's hooks, which write files
}

// Args returns the command line of a supervisor that runs command under r.
func (r Rules) Args(command []string) []string {
	args := []string{processName, "abi=" + strconv.Itoa(r.ABI), "network=" + strconv.FormatBool(r.Network), "shm=" + strconv.FormatBool(r.SharedMemory)}
	args = append(args, "hide="+strconv.FormatBool(r.HideSecrets), "broker="+strconv.FormatBool(r.Broker))
	for _, path := range r.Guarded {
		args = append(args, "guard="+path)
	}
	for _, path := range r.UserHooks {
		args = append(args, "hooks="+path)
	}
	for _, path := range r.Read {
		args = append(args, "read="+path)
	}
	for _, path := range r.Write {
		args = append(args, "write="+path)
	}
	return slices.Concat(args, []string{"--"}, command)
}

func parseArgs(args []string) (r Rules, command []string) {
	end := slices.Index(args, "--")
	for _, arg := range args[:end] {
		switch key, value, _ := strings.Cut(arg, "="); key {
		case "abi":
			r.ABI, _ = strconv.Atoi(value) // Args wrote it
		case "network":
			r.Network = value == "true"
		case "shm":
			r.SharedMemory = value == "true"
		case "hide":
			r.HideSecrets = value == "true"
		case "broker":
			r.Broker = value == "true"
		case "guard":
			r.Guarded = append(r.Guarded, value)
		case "hooks":
			r.UserHooks = append(r.UserHooks, value)
		case "read":
			r.Read = append(r.Read, value)
		case "write":
			r.Write = append(r.Write, value)
		}
	}
	return r, args[end+1:]
}

// supervise returns the command's exit status, once none of its descendants is left.
func supervise(rules Rules, command []string) (int, error) {
	broker := rules.broker() // while it can still read where a .git leads
	if err := rules.enforce(); err != nil {
		return 0, fmt.Errorf("%s: %w", notSetUp, err)
	}
	// A process whose parent ends becomes ours, even if it has left the process group.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	var process *os.Process
	started := make(chan error)
	go func() {
		// This thread takes the broker's filter, so it can do nothing else. The command is killed when it ends.
		runtime.LockOSThread()
		var err error
		process, err = start(rules, broker, command)
		started <- err
		select {}
	}()
	if err := <-started; err != nil {
		return 0, err
	}
	go func() {
		<-signals
		_ = process.Kill() // fails only if it has just ended
	}()
	defer killDescendants()
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case err != nil && err != syscall.EINTR:
			return 0, err
		case pid == process.Pid && status.Signaled():
			return 128 + int(status.Signal()), nil
		case pid == process.Pid:
			return status.ExitStatus(), nil
		}
	}
}

// start starts the command under the broker, from a thread that is locked.
func start(rules Rules, broker *broker, command []string) (*os.Process, error) {
	if rules.Broker {
		if err := broker.listen(); err != nil {
			return nil, fmt.Errorf("%s: %w", notSetUp, err)
		}
		defer func() { go broker.serve() }() // once the command has inherited the umask
	}
	process, err := os.StartProcess(command[0], command, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		return nil, fmt.Errorf("%w; if the program or its interpreter is outside the sandbox, add its folder to sandbox.read in config.yaml",
			err)
	}
	return process, nil
}

// killDescendants kills our children until there are none. Each one that dies hands us its own.
func killDescendants() {
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if err != nil {
			return
		} else if pid > 0 {
			continue
		}
		living := children()
		if len(living) == 0 {
			return // /proc does not show them, which leaves them to amux's kill of the group
		}
		for _, pid := range living {
			_ = syscall.Kill(pid, syscall.SIGKILL) // its id is not reused until we have waited for it
		}
		_, _ = syscall.Wait4(-1, nil, 0, nil)
	}
}

func children() (pids []int) {
	self := strconv.Itoa(os.Getpid())
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // "pid (name) state parent ..."
		if fields := strings.Fields(string(stat)[strings.LastIndexByte(string(stat), ')')+1:]); len(fields) > 1 && fields[1] == self {
			pids = append(pids, pid)
		}
	}
	return pids
}
