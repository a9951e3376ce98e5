package git

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall"
	"time"
)

// An FS is a tree as a read-only file system. It follows no symlink: those
// and submodules are listed as what they are, and cannot be read.
type FS struct {
	Store Store
	Root  ID
	// OnFault, if set, is called with each error that is not about the tree's content, such as a
	// git that does not start.
	OnFault func(error)
}

// Lookup returns the Node at name, or the zero Node.
func (f FS) Lookup(name string) (Node, error) {
	node := Node{Folder, f.Root}
	if name == "." {
		return node, nil
	}
	for element := range strings.SplitSeq(name, "/") {
		tree, err := list(f.Store, node)
		if err != nil {
			return Node{}, err
		}
		node = tree.Find(element)
	}
	return node, nil
}

// list returns the entries of a folder. Any other Node has none.
func list(store Store, node Node) (Tree, error) {
	if node.Mode != Folder {
		return nil, nil
	}
	return store.Tree(node.ID)
}

// Open implements fs.FS.
func (f FS) Open(name string) (fs.File, error) {
	info, err := f.Stat(name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		entries, err := f.ReadDir(name)
		if err != nil {
			return nil, err
		}
		return &folder{opened{info}, entries}, nil
	}
	data, err := f.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return file{opened{info}, bytes.NewReader(data)}, nil
}

// Stat implements fs.StatFS.
func (f FS) Stat(name string) (fs.FileInfo, error) {
	node, err := f.find("stat", name)
	if err != nil {
		return nil, err
	}
	return dirEntry{Entry{path.Base(name), node}, &f}.Info()
}

// ReadFile implements fs.ReadFileFS.
func (f FS) ReadFile(name string) ([]byte, error) {
	node, err := f.find("read", name)
	if err != nil {
		return nil, err
	}
	if !node.IsFile() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: errors.New("not a regular file")}
	}
	data, err := f.Store.Blob(node.ID)
	return data, f.failed("read", name, err)
}

// ReadDir implements fs.ReadDirFS.
func (f FS) ReadDir(name string) ([]fs.DirEntry, error) {
	node, err := f.find("readdir", name)
	if err != nil {
		return nil, err
	}
	if node.Mode != Folder {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: syscall.ENOTDIR}
	}
	tree, err := list(f.Store, node)
	entries := make([]fs.DirEntry, len(tree))
	for i, entry := range tree {
		entries[i] = dirEntry{entry, &f}
	}
	return entries, f.failed("readdir", name, err)
}

func (f FS) find(op, name string) (Node, error) {
	if !fs.ValidPath(name) {
		return Node{}, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	node, err := f.Lookup(name)
	if err == nil && node == (Node{}) {
		return Node{}, &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	return node, f.failed(op, name, err)
}

// failed wraps an error of the Store, which may be nil.
func (f FS) failed(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if f.OnFault != nil && !errors.Is(err, ErrDamaged) {
		f.OnFault(err)
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

type dirEntry struct {
	entry Entry
	fsys  *FS
}

func (d dirEntry) Name() string      { return d.entry.Name }
func (d dirEntry) IsDir() bool       { return d.entry.Mode == Folder }
func (d dirEntry) Type() fs.FileMode { return d.Mode().Type() }

func (d dirEntry) Mode() fs.FileMode {
	switch d.entry.Mode {
	case Folder:
		return fs.ModeDir | 0o755
	case Regular:
		return 0o644
	case Executable:
		return 0o755
	case Symlink:
		return fs.ModeSymlink | 0o777
	default:
		return fs.ModeIrregular
	}
}

func (d dirEntry) Info() (fs.FileInfo, error) {
	if !d.entry.IsFile() {
		return fileInfo{dirEntry: d}, nil
	}
	size, err := d.fsys.Store.Size(d.entry.ID)
	if err != nil {
		return nil, d.fsys.failed("stat", d.Name(), err)
	}
	return fileInfo{d, size}, nil
}

type fileInfo struct {
	dirEntry
	size int64
}

func (i fileInfo) Size() int64      { return i.size }
func (fileInfo) ModTime() time.Time { return time.Time{} }
func (fileInfo) Sys() any           { return nil }

type opened struct{ info fs.FileInfo }

func (o opened) Stat() (fs.FileInfo, error) { return o.info, nil }
func (opened) Close() error                 { return nil }

type file struct {
	opened
	*bytes.Reader
}

type folder struct {
	opened
	unread []fs.DirEntry
}

func (d *folder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.Name(), Err: syscall.EISDIR}
}

func (d *folder) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	entries := d.unread[:n:n]
	d.unread = d.unread[n:]
	return entries, nil
}
