package supervisor

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

func (c *call) open(r reference, flagWord, mode uint64) error {
	flags := int(int32(flagWord))
	c.changes = flags&writeMask != 0
	dir, path, err := c.start(r)
	if err != nil {
		return err
	}
	exclusive := flags&unix.O_CREAT != 0 && flags&unix.O_EXCL != 0
	follow := flags&unix.O_NOFOLLOW == 0 && !exclusive
	for {
		fd, err := c.find(dir, path, follow)
		switch {
		case err == nil && exclusive:
			return unix.EEXIST
		case err == nil:
			return c.reopen(fd, flags&^unix.O_NOFOLLOW, mode)
		case !errors.Is(err, unix.ENOENT) || flags&unix.O_CREAT == 0:
			return err
		}
		e, err := c.entryAt(dir, path)
		if err != nil {
			return err
		}
		if _, err := readLink(e.dir, e.name); err != nil || !follow {
			return c.create(e, flags, mode)
		}
		// A link that leads nowhere has its target created.
		if path, err = c.follow(e); err != nil || path == "" {
			return cmp.Or(err, error(unix.ENOENT))
		}
		dir = e.dir
	}
}

func (c *call) create(e entry, flags int, mode uint64) error {
	masked, err := c.masked(mode)
	if err := cmp.Or(err, c.check(e.path)); err != nil {
		return err
	}
	c.openFor(c.id, e.dir, e.name, flags|unix.O_NOFOLLOW, masked)
	return errAnswered
}

// reopen gives the process the file that fd holds with O_PATH.
func (c *call) reopen(fd, flags int, mode uint64) (err error) {
	var info unix.Stat_t
	if _, err := c.checked(fd); err != nil {
		return err
	} else if err := unix.Fstat(fd, &info); err != nil {
		return err
	}
	var masked uint32
	if flags&unix.O_TMPFILE == unix.O_TMPFILE {
		if masked, err = c.masked(mode); err != nil {
			return err
		}
	}
	if info.Mode&unix.S_IFMT != unix.S_IFIFO {
		c.openFor(c.id, c.ownFiles, strconv.Itoa(fd), flags, masked)
		return errAnswered
	}
	// A FIFO waits for its other end, which takes another call to open.
	held, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	go func(b *broker, id uint64) {
		blockSignals()
		b.openFor(id, b.ownFiles, strconv.Itoa(held), flags, 0)
		_ = unix.Close(held)
	}(c.broker, c.id)
	return errAnswered
}

// masked applies the process's umask.
func (c *call) masked(mode uint64) (uint32, error) {
	text, err := c.status("Umask")
	if err != nil {
		return 0, err
	}
	mask, err := strconv.ParseUint(text, 8, 32)
	return uint32(uint16(mode &^ mask)), err
}

func (c *call) truncate(r reference, size uint64) error {
	path, err := c.changeable(r)
	if err != nil {
		return err
	}
	return unix.Truncate(path, int64(size))
}

func (c *call) mkdir(r reference, mode uint64) error {
	e, err := c.entry(r)
	masked, maskErr := c.masked(mode)
	if err := cmp.Or(err, maskErr); err != nil {
		return err
	}
	return unix.Mkdirat(e.dir, e.name, masked)
}

// mknod takes no device number, since Landlock lets no device be made.
func (c *call) mknod(r reference, mode uint64) error {
	e, err := c.entry(r)
	masked, maskErr := c.masked(mode)
	if err := cmp.Or(err, maskErr); err != nil {
		return err
	}
	return unix.Mknodat(e.dir, e.name, masked, 0)
}

func (c *call) unlink(r reference, flags uint64) error {
	e, err := c.entry(r)
	if err != nil {
		return err
	} else if c.pinned(e) {
		return unix.EACCES
	}
	return unix.Unlinkat(e.dir, e.name, int(int32(flags)))
}

func (c *call) symlink(address uint64, r reference) error {
	e, err := c.entry(r)
	target, textErr := c.text(address)
	if err := cmp.Or(err, textErr); err != nil {
		return err
	} else if c.pinned(e) {
		return unix.EACCES
	}
	return unix.Symlinkat(target, e.dir, e.name)
}

func (c *call) link(from, to reference) error {
	e, err := c.entry(to)
	if err != nil {
		return err
	}
	if from.flags&unix.AT_SYMLINK_FOLLOW == 0 {
		from.flags |= noFollow
	}
	fd, err := c.file(from)
	if err != nil {
		return err
	}
	if _, err := c.checked(fd); err != nil {
		return err
	} else if c.pinned(e) {
		return unix.EACCES
	}
	return unix.Linkat(c.ownFiles, strconv.Itoa(fd), e.dir, e.name, unix.AT_SYMLINK_FOLLOW)
}

func (c *call) rename(from, to reference, flags uint64) error {
	source, err := c.entry(from)
	target, targetErr := c.entry(to)
	switch err := cmp.Or(err, targetErr); {
	case err != nil:
		return err
	case c.pinned(source), c.pinned(target), c.smuggles(source, target), flags&unix.RENAME_EXCHANGE != 0 && c.smuggles(target, source):
		return unix.EACCES
	}
	return unix.Renameat2(source.dir, source.name, target.dir, target.name, uint(uint32(flags)))
}

// pinned reports whether a guarded folder is known by a path that leads through e.
func (c *call) pinned(e entry) bool {
	for _, f := range c.folders {
		if f.Pins(e.path) {
			return true
		}
	}
	return false
}

// smuggles reports whether a move would carry a guarded name into a guarded folder, or out of one.
// What cannot be searched is taken to hold one.
func (c *call) smuggles(from, to entry) bool {
	for _, f := range c.folders {
		if f.Contains(from.path) == f.Contains(to.path) {
			continue
		}
		err := filepath.WalkDir(from.path, func(path string, found fs.DirEntry, err error) error {
			switch {
			case found == nil && errors.Is(err, fs.ErrNotExist):
				return nil // the move itself says so
			case err == nil && path != from.path && f.Guards(found.Name()):
				return unix.EACCES
			}
			return err
		})
		if err != nil {
			return true
		}
	}
	return false
}
