package supervisor

import "golang.org/x/sys/unix"

const sysRenameat = unix.SYS_RENAMEAT

// olderHandlers are for the calls that later architectures have only in their "at" form.
func olderHandlers() map[uint32]handler {
	metadata := func(run func(*call, arguments) error) handler { return handler{run: run} }
	files := func(run func(*call, arguments) error) handler { return handler{run: run, kind: changesFiles} }
	const create = unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC
	return map[uint32]handler{
		unix.SYS_CHMOD:     metadata(func(c *call, a arguments) error { return c.chmod(byPath(a[0], 0), a[1]) }),
		unix.SYS_CHOWN:     metadata(func(c *call, a arguments) error { return c.chown(byPath(a[0], 0), a[1], a[2]) }),
		unix.SYS_LCHOWN:    metadata(func(c *call, a arguments) error { return c.chown(byPath(a[0], noFollow), a[1], a[2]) }),
		unix.SYS_UTIME:     metadata(func(c *call, a arguments) error { return c.setTimes(byPath(a[0], 0), a[1], 0) }),
		unix.SYS_UTIMES:    metadata(func(c *call, a arguments) error { return c.setTimes(byPath(a[0], 0), a[1], 1000) }),
		unix.SYS_FUTIMESAT: metadata(func(c *call, a arguments) error { return c.setTimes(at(a[0], a[1], 0).orFile(), a[2], 1000) }),

		unix.SYS_OPEN: {func(c *call, a arguments) error { return c.open(byPath(a[0], 0), a[1], a[2]) }, opensFile, 1},

		unix.SYS_CREAT:   files(func(c *call, a arguments) error { return c.open(byPath(a[0], 0), create, a[1]) }),
		unix.SYS_MKDIR:   files(func(c *call, a arguments) error { return c.mkdir(byPath(a[0], 0), a[1]) }),
		unix.SYS_MKNOD:   files(func(c *call, a arguments) error { return c.mknod(byPath(a[0], 0), a[1]) }),
		unix.SYS_UNLINK:  files(func(c *call, a arguments) error { return c.unlink(byPath(a[0], 0), 0) }),
		unix.SYS_RMDIR:   files(func(c *call, a arguments) error { return c.unlink(byPath(a[0], 0), unix.AT_REMOVEDIR) }),
		unix.SYS_SYMLINK: files(func(c *call, a arguments) error { return c.symlink(a[0], byPath(a[1], 0)) }),
		unix.SYS_LINK:    files(func(c *call, a arguments) error { return c.link(byPath(a[0], 0), byPath(a[1], 0)) }),
		unix.SYS_RENAME:  files(func(c *call, a arguments) error { return c.rename(byPath(a[0], 0), byPath(a[1], 0), 0) }),
	}
}
