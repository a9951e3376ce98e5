package git

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"amux/skills"
)

// A Store holds objects.
type Store interface {
	Tree(ID) (Tree, error)
	// Blob returns a file's content, which the caller may modify.
	Blob(ID) ([]byte, error)
	Size(ID) (int64, error)
}

// An Overlay is a Store with some more objects, held in memory. It works out
// what git ought to write, so that what git does write can be checked.
// Once nothing more is added to it, it is safe for concurrent use.
type Overlay struct {
	under Store
	trees map[ID]Tree
	blobs map[ID][]byte
}

// NewOverlay returns an empty Overlay on top of under.
func NewOverlay(under Store) *Overlay {
	return &Overlay{under, map[ID]Tree{EmptyTree: nil}, map[ID][]byte{}}
}

// Tree implements Store.
func (o *Overlay) Tree(id ID) (Tree, error) {
	if tree, ok := o.trees[id]; ok {
		return tree, nil
	}
	return o.under.Tree(id)
}

// Blob implements Store.
func (o *Overlay) Blob(id ID) ([]byte, error) {
	if data, ok := o.blobs[id]; ok {
		return bytes.Clone(data), nil
	}
	return o.under.Blob(id)
}

// Size implements Store.
func (o *Overlay) Size(id ID) (int64, error) {
	if data, ok := o.blobs[id]; ok {
		return int64(len(data)), nil
	}
	return o.under.Size(id)
}

// Added returns a tree that Edit made.
func (o *Overlay) Added(id ID) (Tree, bool) {
	tree, ok := o.trees[id]
	return tree, ok
}

// Add keeps a file's content, which must not change afterwards.
func (o *Overlay) Add(file skills.File) Node {
	node := Node{modeOf(file), hash("blob", file.Data)}
	o.blobs[node.ID] = file.Data
	return node
}

// Copy keeps one tree or blob of another Store, but nothing that a tree lists.
func (o *Overlay) Copy(from Store, node Node) (err error) {
	if node.Mode == Folder {
		o.trees[node.ID], err = from.Tree(node.ID)
	} else {
		o.blobs[node.ID], err = from.Blob(node.ID)
	}
	return err
}

// A ClashError is a path that would be both a file and a folder.
type ClashError struct{ Path string }

func (e *ClashError) Error() string { return e.Path + " cannot be both a file and a folder" }

// Edit returns the tree that is root with each path set to its Node. A zero
// Node clears its path, before any path below it is set.
func (o *Overlay) Edit(root ID, nodes map[string]Node) (ID, error) {
	if len(nodes) == 0 {
		return root, nil
	}
	return o.edit("", root, nodes)
}

func (o *Overlay) edit(prefix string, id ID, nodes map[string]Node) (ID, error) {
	tree, err := o.Tree(id)
	if err != nil {
		return ID{}, err
	}
	below := map[string]map[string]Node{}
	for path, node := range nodes {
		name, rest, nested := strings.Cut(path, "/")
		if below[name] == nil {
			below[name] = map[string]Node{}
		}
		if nested {
			below[name][rest] = node
		}
	}
	var changes []Entry
	for _, name := range slices.Sorted(maps.Keys(below)) {
		now := tree.Find(name)
		leaf, set := nodes[name]
		if set && leaf == (Node{}) {
			now = leaf
		}
		if len(below[name]) > 0 {
			if now, err = o.editFolder(prefix+name, now, below[name]); err != nil {
				return ID{}, err
			}
		}
		if leaf != (Node{}) {
			if now.Mode == Folder {
				return ID{}, &ClashError{prefix + name}
			}
			now = leaf
		}
		changes = append(changes, Entry{name, now})
	}
	// Git's index cannot hold an empty folder, which a tree made by hand may list.
	tree = slices.DeleteFunc(tree.With(changes), func(e Entry) bool { return e.ID == EmptyTree })
	id = tree.id()
	o.trees[id] = tree
	return id, nil
}

// editFolder returns the zero Node for a folder with nothing left in it.
func (o *Overlay) editFolder(path string, folder Node, nodes map[string]Node) (Node, error) {
	if folder == (Node{}) {
		folder = Node{Folder, EmptyTree}
	} else if folder.Mode != Folder {
		return Node{}, &ClashError{path}
	}
	id, err := o.edit(path+"/", folder.ID, nodes)
	if err != nil || id == EmptyTree {
		return Node{}, err
	}
	return Node{Folder, id}, nil
}
