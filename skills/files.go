package skills

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"amux/skills/yamlfile"
)

// A File is all that a Pack records about one file.
type File struct {
	Data       []byte
	Executable bool
}

// Equal reports whether two files have the same bytes and mode.
func (f File) Equal(other File) bool {
	return f.Executable == other.Executable && bytes.Equal(f.Data, other.Data)
}

func (f File) mode() fs.FileMode {
	if f.Executable {
		return 0o755
	}
	return 0o644
}

func isExecutable(info fs.FileInfo) bool { return info.Mode()&0o100 != 0 }

// Files holds files in memory, by their path from the Pack's root.
type Files map[string]File

// Equal reports whether both have the same files.
func (f Files) Equal(other Files) bool { return maps.EqualFunc(f, other, File.Equal) }

// ReadUnits copies whole Units out of a Pack. It is an error, which matches
// [fs.ErrNotExist], if one is not there.
func ReadUnits(fsys fs.FS, units ...Unit) (Files, error) {
	files := Files{}
	for _, unit := range units {
		err := fs.WalkDir(fsys, string(unit), func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			if !entry.Type().IsRegular() {
				return fmt.Errorf("%s is not a regular file", name)
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			data, err := fs.ReadFile(fsys, name)
			files[name] = File{Data: data, Executable: isExecutable(info)}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", unit, err)
		}
	}
	return files, nil
}

// Units returns the Units that hold any of the files, sorted.
func (f Files) Units() []Unit {
	units := map[Unit]bool{}
	for name := range f {
		if unit, ok := UnitOf(name); ok {
			units[unit] = true
		}
	}
	return slices.Sorted(maps.Keys(units))
}

// Write creates the files under dir, and dir itself if it is missing. It never writes outside
// dir, whatever the paths or symbolic links say.
func (f Files) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, file := range f {
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(name, file.Data, file.mode()); err != nil {
			return err
		}
	}
	return nil
}

// MoveProfile returns f with the files of one Profile in the folder of another.
func (f Files) MoveProfile(from, to Name) Files {
	moved := make(Files, len(f))
	for path, file := range f {
		if rest, inside := strings.CutPrefix(path, string(ProfileUnit(from))+"/"); inside {
			path = ProfileUnit(to).file(rest)
		}
		moved[path] = file
	}
	return moved
}

// ReplaceDelegates edits the profile.yaml of a Profile in f, so that it delegates to other experts.
// A delegate that is replaced with the zero Ref is left out.
func (f Files) ReplaceDelegates(profile Name, replacements map[Ref]Ref) error {
	path := ProfileUnit(profile).file(profileFile)
	file := f[path]
	document, err := yamlfile.Edit(file.Data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	listed := document.Value("delegates")
	if listed == nil {
		return nil
	}
	var delegates []string
	for _, item := range listed.Content {
		ref, _ := ParseRef(item.Value) // the Contract reports one that is malformed
		if replacement, ok := replacements[ref]; ok {
			document.Replace(item, replacement.String())
		}
		delegates = append(delegates, item.Value)
	}
	if slices.Contains(delegates, "") {
		delegates = slices.DeleteFunc(delegates, func(ref string) bool { return ref == "" })
		if err := document.Set(delegates, "delegates"); err != nil {
			return err
		}
	}
	file.Data, err = document.Bytes()
	f[path] = file
	return err
}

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
