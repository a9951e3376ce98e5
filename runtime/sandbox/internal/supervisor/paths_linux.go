package supervisor

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"amux/gitops/guarded"
)

const maxLinks = 40 // as in the kernel

// A call is one system call of one thread. Its methods find files as the kernel would for that thread.
type call struct {
	*broker
	id     uint64
	thread int

	changes bool  // it does more than read
	links   int   // followed so far
	opened  []int // closed when the call ends
}

// A reference is how a call names a file.
type reference struct {
	dir     int    // one of the process's descriptors, or AT_FDCWD
	address uint64 // of a path in its memory
	flags   uint64 // the AT_ ones
	isFile  bool   // dir is the file itself, and there is no path
}

func at(dir, address, flags uint64) reference {
	return reference{dir: int(int32(dir)), address: address, flags: flags}
}

func byPath(address, flags uint64) reference {
	return reference{dir: unix.AT_FDCWD, address: address, flags: flags}
}

func byFile(fd uint64) reference { return reference{dir: int(int32(fd)), isFile: true} }

// orFile is for the calls to which a null path means the descriptor.
func (r reference) orFile() reference {
	r.isFile = r.address == 0
	return r
}

// read fills data from the process's memory, as far as that goes.
func (c *call) read(address uint64, data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	local := []unix.Iovec{{Base: &data[0]}}
	local[0].SetLen(len(data))
	return unix.ProcessVMReadv(c.thread, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
}

func (c *call) bytes(address, size uint64) ([]byte, error) {
	data := make([]byte, size)
	if n, err := c.read(address, data); err != nil || n < len(data) {
		return nil, cmp.Or(err, error(unix.EFAULT))
	}
	return data, nil
}

func (c *call) text(address uint64) (string, error) {
	var data [unix.PathMax]byte
	n, err := c.read(address, data[:])
	if err != nil {
		return "", err
	}
	text, _, ended := bytes.Cut(data[:n], []byte{0})
	if !ended {
		return "", unix.ENAMETOOLONG
	}
	return string(text), nil
}

func (c *call) procPath(name string) string { return "/proc/" + strconv.Itoa(c.thread) + "/" + name }

// status returns one field of the thread's status in /proc.
func (c *call) status(field string) (string, error) {
	fd, err := c.keep(unix.Open(c.procPath("status"), unix.O_RDONLY|unix.O_CLOEXEC, 0))
	if err != nil {
		return "", err
	}
	var data [512]byte // the fields that are asked for come early
	n, err := unix.Read(fd, data[:])
	_, rest, _ := strings.Cut(string(data[:max(n, 0)]), "\n"+field+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value, err
}

func (c *call) keep(fd int, err error) (int, error) {
	if err == nil {
		c.opened = append(c.opened, fd)
	}
	return fd, err
}

// start returns r's path, and the folder that it begins in.
func (c *call) start(r reference) (dir int, path string, err error) {
	if !r.isFile {
		if path, err = c.text(r.address); err != nil {
			return 0, "", err
		} else if path == "" && r.flags&unix.AT_EMPTY_PATH == 0 {
			return 0, "", unix.ENOENT
		} else if filepath.IsAbs(path) {
			return unix.AT_FDCWD, path, nil
		}
	}
	name := "fd/" + strconv.Itoa(r.dir)
	if r.dir == unix.AT_FDCWD && !r.isFile {
		name = "cwd"
	}
	if dir, err = c.keep(unix.Open(c.procPath(name), unix.O_PATH|unix.O_CLOEXEC, 0)); errors.Is(err, unix.ENOENT) {
		err = unix.EBADF
	}
	return dir, path, err
}

// file opens what r names, with O_PATH.
func (c *call) file(r reference) (int, error) {
	dir, path, err := c.start(r)
	if err != nil || path == "" {
		return dir, err
	}
	return c.find(dir, path, r.flags&noFollow == 0)
}

// find opens a path with O_PATH. It follows links by hand, because a link may
// have a guarded name, and /proc/self has to mean the calling process.
func (c *call) find(dir int, path string, follow bool) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	if fd, err := c.keep(unix.Openat2(dir, path, &how)); !errors.Is(err, unix.ELOOP) {
		return fd, err
	}
	e, err := c.entryAt(dir, path)
	if err != nil {
		return 0, err
	}
	if fd, err := c.keep(unix.Openat2(e.dir, e.name, &how)); !errors.Is(err, unix.ELOOP) {
		return fd, err
	}
	target, err := c.follow(e)
	if err != nil {
		return 0, err
	} else if target == "" {
		return c.keep(unix.Openat(e.dir, e.name, unix.O_PATH|unix.O_CLOEXEC, 0))
	}
	return c.find(e.dir, target, true)
}

// follow returns where a link leads. That is empty for a process's links in /proc, which only the kernel can follow.
func (c *call) follow(link entry) (target string, err error) {
	if c.links++; c.links > maxLinks {
		return "", unix.ELOOP
	} else if err := c.check(link.path); err != nil {
		return "", err
	}
	name := strings.TrimRight(link.name, "/")
	switch {
	case link.path == "/proc/self":
		target, err = c.status("Tgid")
	case link.path == "/proc/thread-self":
		target, err = c.status("Tgid")
		target += "/task/" + strconv.Itoa(c.thread)
	case filepath.Dir(link.path) != "/proc" && inProc(link.dir):
		return "", checkProc(link.path)
	default:
		target, err = readLink(link.dir, name)
	}
	return target + link.name[len(name):], err
}

// An entry is a name in an open folder. It need not exist.
type entry struct {
	dir  int
	name string // with any slashes that ended the path
	path string
}

func (c *call) entryAt(dir int, path string) (e entry, err error) {
	above, _ := filepath.Split(strings.TrimRight(path, "/"))
	if e.name = path[len(above):]; strings.Trim(path, "/") == "" {
		above, e.name = path, "."
	}
	if e.dir = dir; above != "" {
		// Without its slashes, so that each step is shorter; the call on the entry fails if this is no folder.
		if e.dir, err = c.find(dir, cmp.Or(strings.TrimRight(above, "/"), "/"), true); err != nil {
			return e, err
		}
	}
	folder, err := c.pathOf(e.dir)
	e.path = filepath.Join(folder, e.name)
	return e, err
}

// entry returns the name that a call is to make, move or remove, unless that is guarded.
func (c *call) entry(r reference) (entry, error) {
	c.changes = true
	dir, path, err := c.start(r)
	if err != nil {
		return entry{}, err
	}
	e, err := c.entryAt(dir, path)
	if err != nil {
		return e, err
	}
	return e, c.check(e.path)
}

// checked returns the path of an open file, unless it is guarded.
func (c *call) checked(fd int) (string, error) {
	path, err := c.pathOf(fd)
	if err == nil && inProc(fd) {
		err = checkProc(path)
	}
	return path, cmp.Or(err, c.check(path))
}

func (c *call) check(path string) error {
	forbids := func(f guarded.Folder) bool { return c.changes && f.Protects(path) || c.hide && f.Covers(path) }
	if slices.ContainsFunc(c.folders, forbids) {
		return unix.EACCES
	}
	return nil
}

func (c *call) pathOf(fd int) (string, error) {
	path, err := readLink(c.ownFiles, strconv.Itoa(fd))
	if before, marked := strings.CutSuffix(path, " (deleted)"); marked {
		if _, err := os.Lstat(path); err != nil { // or else that is its name
			return before, nil
		}
	}
	return path, err
}

// ownPath is a path that leads to the open file and no further, even if that is a link.
func ownPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func readLink(dir int, name string) (string, error) {
	var data [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, data[:])
	if err != nil {
		return "", err
	}
	return string(data[:n]), nil
}

func inProc(fd int) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(fd, &fs) != nil || fs.Type == unix.PROC_SUPER_MAGIC
}

// checkProc refuses the supervisor's private files in /proc, which the kernel would open for the broker alone.
func checkProc(path string) error {
	rest, ok := strings.CutPrefix(path+"/", "/proc/")
	if !ok {
		return unix.EACCES
	}
	process, file, _ := strings.Cut(rest, "/")
	if slices.Contains([]string{"", "stat/", "status/", "cmdline/", "comm/"}, file) ||
		errors.Is(unix.Access("/proc/self/task/"+process, unix.F_OK), unix.ENOENT) {
		return nil
	}
	return unix.EACCES
}
