package supervisor

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// arguments are the six words of a system call.
type arguments = [6]uint64

// A handler makes one system call for a process.
type handler struct {
	run  func(*call, arguments) error
	kind callKind
	// flags is the argument that has the flags of an open, counted from 0.
	flags uint32
}

// A callKind says which sandboxes send a call to their broker.
type callKind int

const (
	changesMetadata callKind = iota // all of them
	changesFiles                    // those with a guarded folder
	opensFile                       // the same, and to read only if they hide something
)

const (
	noFollow  = unix.AT_SYMLINK_NOFOLLOW
	writeMask = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC
)

// handlers are for the calls that every architecture has.
func handlers() map[uint32]handler {
	metadata := func(run func(*call, arguments) error) handler { return handler{run: run} }
	files := func(run func(*call, arguments) error) handler { return handler{run: run, kind: changesFiles} }
	return map[uint32]handler{
		unix.SYS_FCHMOD:    metadata(func(c *call, a arguments) error { return c.chmod(byFile(a[0]), a[1]) }),
		unix.SYS_FCHMODAT:  metadata(func(c *call, a arguments) error { return c.chmod(at(a[0], a[1], 0), a[2]) }),
		unix.SYS_FCHMODAT2: metadata(func(c *call, a arguments) error { return c.chmod(at(a[0], a[1], a[3]), a[2]) }),
		unix.SYS_FCHOWN:    metadata(func(c *call, a arguments) error { return c.chown(byFile(a[0]), a[1], a[2]) }),
		unix.SYS_FCHOWNAT:  metadata(func(c *call, a arguments) error { return c.chown(at(a[0], a[1], a[4]), a[2], a[3]) }),
		unix.SYS_UTIMENSAT: metadata(func(c *call, a arguments) error { return c.setTimes(at(a[0], a[1], a[3]).orFile(), a[2], 1) }),

		unix.SYS_SETXATTR:     metadata(func(c *call, a arguments) error { return c.setAttribute(byPath(a[0], 0), a) }),
		unix.SYS_LSETXATTR:    metadata(func(c *call, a arguments) error { return c.setAttribute(byPath(a[0], noFollow), a) }),
		unix.SYS_FSETXATTR:    metadata(func(c *call, a arguments) error { return c.setAttribute(byFile(a[0]), a) }),
		unix.SYS_REMOVEXATTR:  metadata(func(c *call, a arguments) error { return c.removeAttribute(byPath(a[0], 0), a[1]) }),
		unix.SYS_LREMOVEXATTR: metadata(func(c *call, a arguments) error { return c.removeAttribute(byPath(a[0], noFollow), a[1]) }),
		unix.SYS_FREMOVEXATTR: metadata(func(c *call, a arguments) error { return c.removeAttribute(byFile(a[0]), a[1]) }),

		unix.SYS_OPENAT: {func(c *call, a arguments) error { return c.open(at(a[0], a[1], 0), a[2], a[3]) }, opensFile, 2},

		unix.SYS_TRUNCATE:  files(func(c *call, a arguments) error { return c.truncate(byPath(a[0], 0), a[1]) }),
		unix.SYS_MKDIRAT:   files(func(c *call, a arguments) error { return c.mkdir(at(a[0], a[1], 0), a[2]) }),
		unix.SYS_MKNODAT:   files(func(c *call, a arguments) error { return c.mknod(at(a[0], a[1], 0), a[2]) }),
		unix.SYS_UNLINKAT:  files(func(c *call, a arguments) error { return c.unlink(at(a[0], a[1], 0), a[2]) }),
		unix.SYS_SYMLINKAT: files(func(c *call, a arguments) error { return c.symlink(a[0], at(a[1], a[2], 0)) }),
		unix.SYS_LINKAT:    files(func(c *call, a arguments) error { return c.link(at(a[0], a[1], a[4]), at(a[2], a[3], 0)) }),
		sysRenameat:        files(func(c *call, a arguments) error { return c.rename(at(a[0], a[1], 0), at(a[2], a[3], 0), 0) }),
		unix.SYS_RENAMEAT2: files(func(c *call, a arguments) error { return c.rename(at(a[0], a[1], 0), at(a[2], a[3], 0), a[4]) }),
	}
}

// attributeControls are the ioctls that change a file through a descriptor that is open only to read.
var attributeControls = []uint32{
	unix.FS_IOC_SETFLAGS, unix.FS_IOC_ENABLE_VERITY, unix.FS_IOC_SET_ENCRYPTION_POLICY,
	0x401c5820, // FS_IOC_FSSETXATTR
	0x40087602, // FS_IOC_SETVERSION
	0x40086604, // EXT4_IOC_SETVERSION
}

// filter sends the broker its calls, and refuses the ways around it. It
// lies on top of the filter of the Rules, which refuses other architectures.
func (b *broker) filter() program {
	b.calls = handlers()
	maps.Copy(b.calls, olderHandlers())
	// Programs fall back on the older forms of these.
	missing := []uint32{unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR}
	if len(b.folders) > 0 {
		missing = append(missing, unix.SYS_OPENAT2)
	}
	// These would give a file a second path, or open it with none.
	refused := []uint32{unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR, unix.SYS_FSOPEN, unix.SYS_OPEN_BY_HANDLE_AT}
	p := slices.Concat(
		load(callNumber), ifAny(missing, fail(unix.ENOSYS)), ifAny(refused, refuse),
		when(unix.BPF_JEQ, unix.SYS_IOCTL, load(secondArgument), ifAny(attributeControls, refuse), allow),
		// A process that had killed the supervisor could answer its own calls.
		when(unix.BPF_JEQ, unix.SYS_SECCOMP, load(secondArgument), when(unix.BPF_JSET, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, refuse), allow),
		// The broker could not read the calls of a process that hid its memory, so that request does nothing.
		when(unix.BPF_JEQ, unix.SYS_PRCTL, load(firstArgument), when(unix.BPF_JEQ, unix.PR_SET_DUMPABLE, fail(0)), allow),
	)
	for number, h := range b.calls {
		switch {
		case h.kind != changesMetadata && len(b.folders) == 0:
		case h.kind != opensFile:
			p = append(p, when(unix.BPF_JEQ, number, notify)...)
		default:
			reading := allow
			if b.hide {
				reading = notify
			}
			p = append(p, when(unix.BPF_JEQ, number, load(firstArgument+8*h.flags),
				when(unix.BPF_JSET, unix.O_PATH, allow), when(unix.BPF_JSET, writeMask, notify), reading)...)
		}
	}
	return append(p, allow...)
}
