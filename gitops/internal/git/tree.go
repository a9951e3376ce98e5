package git

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// An ID names an object. The zero ID names none.
type ID [sha1.Size]byte

// EmptyTree is the tree with no entries, which every repository knows.
var EmptyTree = hash("tree", nil)

// ParseID reads 40 hexadecimal digits.
func ParseID(s string) (ID, error) {
	raw, err := hex.DecodeString(s)
	if err != nil || len(raw) != len(ID{}) {
		return ID{}, fmt.Errorf("%.80q is not an object id", s)
	}
	return ID(raw), nil
}

func hash(kind string, data []byte) ID {
	h := sha1.New()
	h.Write(fmt.Appendf(nil, "%s %d\x00", kind, len(data)))
	h.Write(data)
	return ID(h.Sum(nil))
}

// BlobID returns the id that git gives a file's content.
func BlobID(data []byte) ID { return hash("blob", data) }

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// A Mode is the kind of a tree's entry. The zero Mode is an absent entry.
type Mode uint32

// The modes that git stores.
const (
	Folder     Mode = 0o040000
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	Submodule  Mode = 0o160000
)

// parseMode reads octal digits, and like git keeps one permission bit of a file.
func parseMode(s string) (Mode, error) {
	const kindMask, ownerExecutes = 0o170000, 0o100
	n, err := strconv.ParseUint(s, 8, 32)
	switch kind := Mode(n) & kindMask; {
	case kind != Regular&kindMask:
		return kind, err
	case n&ownerExecutes != 0:
		return Executable, err
	}
	return Regular, err
}

// A Node is what a path holds. The zero Node is nothing.
type Node struct {
	Mode Mode
	ID   ID
}

// IsFile reports whether n is a regular file, executable or not.
func (n Node) IsFile() bool { return n.Mode == Regular || n.Mode == Executable }

// An Entry is a Node under its name.
type Entry struct {
	Name string
	Node
}

// A Tree lists one folder, in the order of its names. It is never modified.
type Tree []Entry

func byName(a, b Entry) int { return strings.Compare(a.Name, b.Name) }

func parseTree(raw string) (Tree, error) {
	var tree Tree
	for raw != "" {
		head, rest, _ := strings.Cut(raw, "\x00")
		digits, name, _ := strings.Cut(head, " ")
		mode, err := parseMode(digits)
		// Only a tree made by hand has such names, and a walk through them would never end.
		if err != nil || len(rest) < len(ID{}) || name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return nil, fmt.Errorf("%w: the tree has an entry %.80q", ErrDamaged, head)
		}
		entry := Entry{name, Node{Mode: mode}}
		raw = rest[copy(entry.ID[:], rest):]
		tree = append(tree, entry)
	}
	slices.SortFunc(tree, byName)
	if len(slices.CompactFunc(tree, func(a, b Entry) bool { return a.Name == b.Name })) < len(tree) {
		return nil, fmt.Errorf("%w: the tree lists a name twice", ErrDamaged)
	}
	return tree, nil
}

// id is the id that git gives t.
func (t Tree) id() ID {
	if !slices.IsSortedFunc(t, inGitOrder) {
		t = slices.Clone(t)
		slices.SortFunc(t, inGitOrder)
	}
	raw := make([]byte, 0, len(t)*48) // enough for names of 20 bytes
	for _, entry := range t {
		if entry.Mode == Folder { // the large trees list folders, so this saves most of the formatting
			raw = append(raw, "40000 "...)
		} else {
			raw = append(strconv.AppendUint(raw, uint64(entry.Mode), 8), ' ')
		}
		raw = append(append(append(raw, entry.Name...), 0), entry.ID[:]...)
	}
	return hash("tree", raw)
}

// inGitOrder sorts a folder as if its name ended in a slash.
func inGitOrder(a, b Entry) int {
	next := func(e Entry, at int) int {
		if at < len(e.Name) {
			return int(e.Name[at])
		} else if e.Mode == Folder {
			return '/'
		}
		return 0
	}
	n := min(len(a.Name), len(b.Name))
	if order := strings.Compare(a.Name[:n], b.Name[:n]); order != 0 {
		return order
	}
	return next(a, n) - next(b, n)
}

// Find returns the Node of that name, or the zero Node.
func (t Tree) Find(name string) Node {
	if i, ok := slices.BinarySearchFunc(t, Entry{Name: name}, byName); ok {
		return t[i].Node
	}
	return Node{}
}

// With returns a copy of t in which each of changes replaces the entry of its
// name. One with the zero Node removes it.
func (t Tree) With(changes []Entry) Tree {
	merged := make(Tree, 0, len(t)+len(changes))
	for _, change := range slices.SortedFunc(slices.Values(changes), byName) {
		i, found := slices.BinarySearchFunc(t, change, byName)
		merged = append(merged, t[:i]...)
		if found {
			i++
		}
		t = t[i:]
		if change.Node != (Node{}) {
			merged = append(merged, change)
		}
	}
	return append(merged, t...)
}

// Differing yields each name under which t and other hold different Nodes.
func (t Tree) Differing(other Tree) iter.Seq[string] {
	return func(yield func(string) bool) {
		for a, b := t, other; len(a)+len(b) > 0; {
			var name string
			switch {
			case len(a) > 0 && len(b) > 0 && a[0] == b[0]:
				a, b = a[1:], b[1:]
				continue
			case len(b) == 0 || len(a) > 0 && a[0].Name < b[0].Name:
				name, a = a[0].Name, a[1:]
			case len(a) == 0 || b[0].Name < a[0].Name:
				name, b = b[0].Name, b[1:]
			default:
				name, a, b = a[0].Name, a[1:], b[1:]
			}
			if !yield(name) {
				return
			}
		}
	}
}
