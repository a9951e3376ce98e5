package supervisor

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"amux/gitops/guarded"
)

// A broker makes the system calls that Landlock cannot judge, in place of the command's processes.
// Landlock has no rule for modes and times, and cannot deny a name in a folder that it grants.
//
// The broker copies a call's arguments once, opens what they name, judges that descriptor, and acts on it.
// It never lets the call itself go on, since another thread could have changed its path by then. It takes
// one call at a time, so nothing in the sandbox moves a file in between. It is under the command's own
// Landlock rules, so it can do nothing that they forbid.
type broker struct {
	listener int
	ownFiles int // /proc/self/fd
	calls    map[uint32]handler

	write   []string
	folders []guarded.Folder
	hide    bool // what the folders cover cannot be read either
}

// The kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notification struct {
		id            uint64
		thread, _     uint32
		number, _     uint32
		_             uint64
		argumentWords [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		_     uint32
	}
	addedFile struct {
		id                        uint64
		flags, source, _, fdFlags uint32
	}
)

// errAnswered is from a handler that sends its own answer.
var errAnswered = errors.New("answered")

func (r Rules) broker() *broker {
	b := &broker{write: r.Write, hide: r.HideSecrets}
	for _, dir := range r.Guarded {
		b.folders = append(b.folders, guarded.Open(dir, r.HideSecrets, r.UserHooks...))
	}
	return b
}

// CheckBroker says why this machine lets no supervisor make its command's calls, if it does not.
func CheckBroker() error {
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); strings.TrimSpace(string(scope)) > "1" {
		return errors.New("the sandbox cannot read its commands' system calls, as kernel.yama.ptrace_scope is above 1; lower it")
	}
	if mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); mode != unix.SECCOMP_MODE_FILTER {
		return nil
	}
	// A process can have only one listener, and trying is the only way to learn whether it has.
	tried := make(chan error)
	go func() {
		runtime.LockOSThread()
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // or else load fails
		listener, err := allow.load(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
		if err == nil {
			err = unix.Close(listener)
		}
		tried <- err
		select {} // the thread is of no further use, and its end would signal the children that it has started
	}()
	if err := <-tried; err != nil {
		return fmt.Errorf("the sandbox gets no seccomp listener (%w); run amux outside the container or sandbox that holds one", err)
	}
	return nil
}

// listen has the calls of this thread, and of the processes that it starts, sent to b.
func (b *broker) listen() (err error) {
	// The command must not reach the broker's memory or its listener.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if b.ownFiles, err = unix.Open("/proc/self/fd", unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return fmt.Errorf("/proc is missing (%w); mount it", err)
	}
	filter := b.filter()
	// From Linux 5.19, a signal no longer makes a process repeat a call that the broker has begun.
	b.listener, err = filter.load(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) {
		b.listener, err = filter.load(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	if err != nil {
		return fmt.Errorf("seccomp: %w", err)
	}
	// Only for speed, and only from Linux 6.6.
	_ = unix.IoctlSetInt(b.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	return nil
}

// serve answers calls until the supervisor exits. If it fails, so does every later call.
func (b *broker) serve() {
	blockSignals()
	unix.Umask(0) // each call brings its own
	for {
		var n notification
		switch err := b.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); {
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.ENOENT): // its process was interrupted
			continue
		case err != nil:
			_ = unix.Close(b.listener)
			return
		}
		c := call{broker: b, id: n.id, thread: int(n.thread)}
		if err := b.calls[n.number].run(&c, n.argumentWords); !errors.Is(err, errAnswered) {
			b.answer(n.id, 0, err)
		}
		for _, fd := range c.opened {
			_ = unix.Close(fd)
		}
	}
}

// blockSignals keeps this goroutine on a thread that takes none. One that came
// while a file was handed over would make the process's open return 0.
func blockSignals() {
	runtime.LockOSThread()
	var all unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &all, nil) // fails only for a bad argument
}

func (b *broker) control(request uintptr, argument unsafe.Pointer) error {
	return errorOf(unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), request, uintptr(argument)))
}

func errorOf(_, _ uintptr, errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

func (b *broker) answer(id uint64, value int, err error) {
	r := response{id: id, value: int64(value)}
	if err != nil {
		errno, _ := errors.AsType[unix.Errno](err)
		r = response{id: id, errno: -int32(max(errno, unix.EPERM))}
	}
	_ = b.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // fails only if its process has gone
}

// openFor answers a call with the file that it opens.
func (b *broker) openFor(id uint64, dir int, name string, flags int, mode uint32) {
	fd, err := unix.Openat(dir, name, flags|unix.O_CLOEXEC|unix.O_NOCTTY, mode)
	if err != nil {
		b.answer(id, 0, err)
		return
	}
	defer unix.Close(fd)
	file := addedFile{id: id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, source: uint32(fd), fdFlags: uint32(flags & unix.O_CLOEXEC)}
	if err = b.control(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&file)); err == nil {
		return
	}
	var added uintptr
	if errors.Is(err, unix.EINVAL) { // Linux 5.13 cannot add and answer in one step
		file.flags = 0
		var errno unix.Errno
		added, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), unix.SECCOMP_IOCTL_NOTIF_ADDFD, uintptr(unsafe.Pointer(&file)))
		err = errorOf(0, 0, errno)
	}
	b.answer(id, int(added), err)
}
