package supervisor

import (
	"encoding/binary"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const maxAttributeBytes = 64 << 10 // as in the kernel

// changeable returns a path of the file that r names, if the command may write that file.
func (c *call) changeable(r reference) (string, error) {
	c.changes = true
	fd, err := c.file(r)
	if err != nil {
		return "", err
	}
	path, err := c.checked(fd)
	if err != nil {
		return "", err
	}
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil {
		return "", err
	}
	kind := info.Mode & unix.S_IFMT
	granted := slices.ContainsFunc(c.write, func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") })
	nameless := kind == unix.S_IFREG && strings.HasPrefix(path, "/memfd:") && info.Nlink == 0 || strings.HasPrefix(path, "pipe:")
	if !granted && !nameless || kind == unix.S_IFCHR || kind == unix.S_IFBLK { // root owns /dev/null
		return "", unix.EPERM
	}
	return ownPath(fd), nil
}

func (c *call) chmod(r reference, mode uint64) error {
	path, err := c.changeable(r)
	if err != nil {
		return err
	}
	return unix.Chmod(path, uint32(mode))
}

func (c *call) chown(r reference, user, group uint64) error {
	path, err := c.changeable(r)
	if err != nil {
		return err
	}
	return unix.Chown(path, int(int32(user)), int(int32(group)))
}

// setTimes takes the address of two times. Each is in seconds, followed by a
// fraction in units of that many nanoseconds, or by none if unit is 0.
func (c *call) setTimes(r reference, address uint64, unit int64) error {
	path, err := c.changeable(r)
	if err != nil {
		return err
	} else if address == 0 {
		return unix.UtimesNano(path, nil)
	}
	size := uint64(16)
	if unit == 0 {
		size = 8
	}
	data, err := c.bytes(address, 2*size)
	if err != nil {
		return err
	}
	times := make([]unix.Timespec, 2)
	for i, one := range [][]byte{data[:size], data[size:]} {
		fraction := int64(binary.NativeEndian.Uint64(one[size-8:])) * unit
		spec := binary.NativeEndian.AppendUint64(one[:8:8], uint64(fraction))
		if _, err := binary.Decode(spec, binary.NativeEndian, &times[i]); err != nil {
			return err
		}
	}
	return unix.UtimesNano(path, times)
}

// setAttribute takes the arguments of setxattr.
func (c *call) setAttribute(r reference, a arguments) error {
	path, err := c.changeable(r)
	if err != nil {
		return err
	} else if a[3] > maxAttributeBytes {
		return unix.E2BIG
	}
	name, err := c.text(a[1])
	if err != nil {
		return err
	}
	value, err := c.bytes(a[2], a[3])
	if err != nil {
		return err
	}
	return unix.Setxattr(path, name, value, int(int32(a[4])))
}

func (c *call) removeAttribute(r reference, address uint64) error {
	path, err := c.changeable(r)
	if err != nil {
		return err
	}
	name, err := c.text(address)
	if err != nil {
		return err
	}
	return unix.Removexattr(path, name)
}
