package skills

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// FS returns the files as a read-only file system. It shares their content,
// and does not see files that are added to f later.
func (f Files) FS() fs.FS {
	tree := memFS{".": {name: ".", mode: fs.ModeDir | 0o755}}
	for name, file := range f {
		if fs.ValidPath(name) {
			tree.add(name, &memNode{name: path.Base(name), mode: file.mode(), data: file.Data})
		}
	}
	for _, node := range tree {
		slices.SortFunc(node.children, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	}
	return tree
}

// A memFS indexes folders as well as files, so that a walk takes linear time.
type memFS map[string]*memNode

func (m memFS) add(name string, node *memNode) {
	dir := path.Dir(name)
	if m[dir] == nil {
		m.add(dir, &memNode{name: path.Base(dir), mode: fs.ModeDir | 0o755})
	}
	m[name] = node
	m[dir].children = append(m[dir].children, fs.FileInfoToDirEntry(node))
}

func (m memFS) Open(name string) (fs.File, error) {
	node, ok := m[name]
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return &memFile{node: node, content: bytes.NewReader(node.data), unread: node.children}, nil
}

type memNode struct {
	name     string
	mode     fs.FileMode
	data     []byte
	children []fs.DirEntry
}

func (n *memNode) Name() string       { return n.name }
func (n *memNode) Size() int64        { return int64(len(n.data)) }
func (n *memNode) Mode() fs.FileMode  { return n.mode }
func (n *memNode) ModTime() time.Time { return time.Time{} }
func (n *memNode) IsDir() bool        { return n.mode.IsDir() }
func (n *memNode) Sys() any           { return nil }

// A memFile is an open file or folder.
type memFile struct {
	node    *memNode
	content *bytes.Reader
	unread  []fs.DirEntry
}

func (f *memFile) Stat() (fs.FileInfo, error) { return f.node, nil }
func (f *memFile) Close() error               { return nil }

func (f *memFile) Read(p []byte) (int, error) {
	if f.node.IsDir() {
		return 0, &fs.PathError{Op: "read", Path: f.node.name, Err: fs.ErrInvalid}
	}
	return f.content.Read(p)
}

func (f *memFile) ReadDir(n int) ([]fs.DirEntry, error) {
	switch {
	case !f.node.IsDir():
		return nil, &fs.PathError{Op: "readdir", Path: f.node.name, Err: fs.ErrInvalid}
	case n > 0 && len(f.unread) == 0:
		return nil, io.EOF
	case n <= 0 || n > len(f.unread):
		n = len(f.unread)
	}
	entries := slices.Clone(f.unread[:n])
	f.unread = f.unread[n:]
	return entries, nil
}
