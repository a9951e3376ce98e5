package git

import "sync"

// generationSize is counted in entries, which take about 80 bytes each.
const generationSize = 1 << 16

// A treeCache keeps the trees in recent use, in two generations: when the new
// one is full, the old one is dropped whole.
type treeCache struct {
	mu         sync.Mutex
	young, old map[ID]Tree
	size       int // of young
}

func (c *treeCache) get(id ID) (Tree, bool) {
	c.mu.Lock()
	tree, young := c.young[id]
	older, old := c.old[id]
	c.mu.Unlock()
	if !young && old {
		c.put(id, older)
		return older, true
	}
	return tree, young
}

func (c *treeCache) put(id ID, tree Tree) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.size > generationSize {
		c.young, c.old, c.size = map[ID]Tree{}, c.young, 0
	}
	c.young[id] = tree
	c.size += len(tree) + 1
}
