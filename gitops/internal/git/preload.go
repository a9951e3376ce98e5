package git

import (
	"errors"
	"slices"
)

// pipelined is how many requests go out before their replies are read. They
// have to fit in a pipe, or git and amux would each wait for the other.
const pipelined = 256

// A preloaded Store knows every folder and every file's size under one root.
type preloaded struct {
	Store
	trees map[ID]Tree
	sizes map[ID]int64
}

// Preload returns a Store that has already read every folder and file size under root. Asking
// git in batches is several times quicker than asking during a walk. An object that cannot be
// read is skipped, and the walk reports it later.
func (o *Objects) Preload(root ID) Store {
	p := preloaded{o, map[ID]Tree{}, map[ID]int64{}}
	seen, files := map[ID]bool{}, []ID{}
	for level := []ID{root}; len(level) > 0; {
		var below []ID
		o.readAll("contents", level, func(found object) {
			tree, err := parseTree(string(found.data))
			if err != nil {
				return
			}
			p.trees[found.id] = tree
			for _, entry := range tree {
				if entry.IsFile() {
					files = append(files, entry.ID)
				} else if entry.Mode == Folder && !seen[entry.ID] {
					below, seen[entry.ID] = append(below, entry.ID), true
				}
			}
		})
		level = below
	}
	o.readAll("info", files, func(found object) { p.sizes[found.id] = found.size })
	return p
}

func (p preloaded) Tree(id ID) (Tree, error) {
	if tree, ok := p.trees[id]; ok {
		return tree, nil
	}
	return p.Store.Tree(id)
}

func (p preloaded) Size(id ID) (int64, error) {
	if size, ok := p.sizes[id]; ok {
		return size, nil
	}
	return p.Store.Size(id)
}

// readAll yields those of the objects that exist. It needs git to be running already, and
// stops early if git fails.
func (o *Objects) readAll(verb string, ids []ID, yield func(object)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.batch == nil {
		return
	}
	for chunk := range slices.Chunk(ids, pipelined) {
		for _, id := range chunk {
			o.request(verb, id.String())
		}
		for _, id := range chunk {
			if found, err := o.reply(verb, id.String()); err == nil {
				yield(found)
			} else if !errors.Is(err, ErrDamaged) {
				_, o.batch = o.batch.close(), nil // the next read starts another, and reports what fails
				return
			}
		}
	}
}
