package supervisor

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// architectures are those for which the filter is right. Both are little-endian, and have no socketcall.
var architectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// Offsets in the kernel's struct seccomp_data. Those of the arguments are of their low halves.
const (
	callNumber     = 0
	architecture   = 4
	firstArgument  = 16
	secondArgument = 24
)

const (
	x32Calls       = 0x40000000 // from here on, amd64 has every call again under another number
	socketTypeMask = 0xf        // the rest are flags
)

// A program is classic BPF.
type program []unix.SockFilter

var (
	allow  = program{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	notify = program{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF}}
	refuse = fail(unix.EPERM)
)

func fail(errno unix.Errno) program {
	return program{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

// filter refuses the ways out that Landlock leaves open on some kernel.
func (r Rules) filter() program {
	var families []uint32 // never AF_UNIX, which reaches Docker and the user's session bus
	if r.Network {
		families = []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	}
	// io_uring opens sockets without the call socket, and the keyring holds the user's logins.
	refused := []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY}
	if r.ABI < TruncateABI {
		refused = append(refused, unix.SYS_TRUNCATE)
	}
	calls := slices.Concat(
		load(callNumber),
		when(unix.BPF_JGE, x32Calls, refuse),
		ifAny(refused, refuse),
		when(unix.BPF_JEQ, unix.SYS_SOCKET, load(firstArgument), ifAny(families, allow), refuse),
		// One of a pair of datagram sockets could still send to any address.
		when(unix.BPF_JEQ, unix.SYS_SOCKETPAIR, load(secondArgument), and(socketTypeMask), ifAny([]uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, allow), refuse),
		// These type into a terminal, should the config grant one.
		when(unix.BPF_JEQ, unix.SYS_IOCTL, load(secondArgument), ifAny([]uint32{unix.TIOCSTI, unix.TIOCLINUX}, refuse)),
		allow,
	)
	return slices.Concat(load(architecture), when(unix.BPF_JEQ, architectures[runtime.GOARCH], calls), refuse)
}

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func and(mask uint32) program { return program{{Code: unix.BPF_ALU | unix.BPF_AND, K: mask}} }

// when runs the steps if the loaded word passes the test against value, and skips them if not.
func when(test uint16, value uint32, steps ...program) program {
	body := slices.Concat(steps...)
	return append(program{{Code: unix.BPF_JMP | test, K: value, Jf: uint8(len(body))}}, body...)
}

func ifAny(values []uint32, verdict program) (p program) {
	for _, value := range values {
		p = append(p, when(unix.BPF_JEQ, value, verdict)...)
	}
	return p
}

// install puts the filter on every thread.
func (p program) install() error {
	thread, err := p.load(unix.SECCOMP_FILTER_FLAG_TSYNC)
	if err == nil && thread != 0 {
		return fmt.Errorf("thread %d did not take the filter", thread)
	}
	return err
}

// load hands the filter to the kernel. What it returns depends on the flags.
func (p program) load(flags uintptr) (int, error) {
	filter := &unix.SockFprog{Len: uint16(len(p)), Filter: &p[0]}
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(filter)))
	return int(result), errorOf(0, 0, errno)
}
