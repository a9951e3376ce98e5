package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// ErrDamaged says that the repository lacks an object, or holds a malformed
// one. Unlike other errors of reading, it will not go away by trying again.
var ErrDamaged = errors.New("missing or damaged object")

// Objects reads a repository through one long-lived git cat-file, which sees
// later commits and is started again if it dies. It is safe for concurrent use.
type Objects struct {
	git   Git
	trees cache[Tree]
	blobs cache[[]byte] // only small ones, which each check of a change reads again

	mu     sync.Mutex
	batch  *batch
	closed bool
}

// NewObjects returns a reader of g's repository. git starts at the first read.
func (g Git) NewObjects() *Objects {
	return &Objects{
		git:   g,
		trees: cache[Tree]{weigh: func(t Tree) int { return entryBytes * (len(t) + 1) }, limit: treeCacheBytes},
		blobs: cache[[]byte]{weigh: func(data []byte) int { return entryBytes + len(data) }, limit: blobCacheBytes},
	}
}

// Close ends git. Later reads fail.
func (o *Objects) Close() {
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	o.Release()
}

// Release stops git until the next read. A running git holds its packs open, so the disk space
// of those that a repack deleted is not freed.
func (o *Objects) Release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.batch != nil {
		_ = o.batch.close() // it wrote nothing, so how it ended does not matter
		o.batch = nil
	}
}

// Resolve returns the object that a name such as refs/heads/main stands for
// now, or the zero ID.
func (o *Objects) Resolve(name string) (ID, error) {
	found, err := o.read("info", name)
	if errors.Is(err, ErrDamaged) {
		return ID{}, nil
	}
	return found.id, err
}

// TreeOf returns the root tree of a commit, or the zero ID if there is no such commit.
func (o *Objects) TreeOf(commit ID) (ID, error) {
	found, err := o.read("info", commit.String())
	if errors.Is(err, ErrDamaged) || err == nil && found.kind != "commit" {
		return ID{}, nil
	} else if err != nil {
		return ID{}, err
	}
	return o.Resolve(commit.String() + "^{tree}")
}

// Tree implements Store.
func (o *Objects) Tree(id ID) (Tree, error) {
	if tree, ok := o.trees.get(id); ok {
		return tree, nil
	}
	found, err := o.read("contents", id.String())
	if err != nil {
		return nil, err
	}
	tree, err := parseTree(string(found.data))
	if err == nil {
		o.trees.put(id, tree)
	}
	return tree, err
}

// Blob implements Store.
func (o *Objects) Blob(id ID) ([]byte, error) {
	if data, ok := o.blobs.get(id); ok {
		return bytes.Clone(data), nil
	}
	found, err := o.read("contents", id.String())
	if err == nil && len(found.data) <= maxCachedBlob {
		o.blobs.put(id, bytes.Clone(found.data))
	}
	return found.data, err
}

// Size implements Store.
func (o *Objects) Size(id ID) (int64, error) {
	if data, ok := o.blobs.get(id); ok {
		return int64(len(data)), nil
	}
	found, err := o.read("info", id.String())
	return found.size, err
}

type object struct {
	id   ID
	kind string
	size int64
	data []byte
}

func (o *Objects) read(verb, name string) (found object, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return object{}, fs.ErrClosed
	}
	for range 2 {
		if o.batch == nil {
			if o.batch, err = o.git.startBatch(context.Background(), "cat-file", "--batch-command"); err != nil {
				break
			}
		}
		o.request(verb, name)
		if found, err = o.reply(verb, name); err == nil || errors.Is(err, ErrDamaged) {
			break
		}
		err, o.batch = o.batch.fail(err), nil
	}
	return found, err
}

func (o *Objects) request(verb, name string) {
	_, _ = o.batch.requests.WriteString(verb + " " + name + "\n") // reply reports the error
}

func (o *Objects) reply(verb, name string) (found object, err error) {
	header, err := o.batch.ask()
	if err != nil {
		return object{}, err
	}
	fields := strings.Fields(header)
	if header == name+" missing" {
		return object{}, fmt.Errorf("%w %s", ErrDamaged, name)
	} else if len(fields) != 3 {
		return object{}, fmt.Errorf("unexpected reply %.80q", header)
	}
	found.kind = fields[1]
	if found.id, err = ParseID(fields[0]); err != nil {
		return object{}, err
	}
	if found.size, err = strconv.ParseInt(fields[2], 10, 64); err != nil || verb == "info" {
		return found, err
	}
	data := make([]byte, found.size+1) // a newline follows the content
	_, err = io.ReadFull(o.batch.replies, data)
	found.data = data[:found.size]
	return found, err
}

const (
	entryBytes     = 80 // about what an entry of a tree, or of a cache, takes
	treeCacheBytes = 5 << 20
	blobCacheBytes = 1 << 20
	maxCachedBlob  = 64 << 10
)

// A cache keeps the objects in recent use, in two generations: when the new
// one is full, the old one is dropped whole.
type cache[T any] struct {
	weigh func(T) int
	limit int // of each generation

	mu         sync.Mutex
	young, old map[ID]T
	size       int // of young
}

func (c *cache[T]) get(id ID) (T, bool) {
	c.mu.Lock()
	value, young := c.young[id]
	older, old := c.old[id]
	c.mu.Unlock()
	if !young && old {
		c.put(id, older)
		return older, true
	}
	return value, young
}

func (c *cache[T]) put(id ID, value T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.size > c.limit {
		c.young, c.old, c.size = map[ID]T{}, c.young, 0
	}
	c.young[id] = value
	c.size += c.weigh(value)
}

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

// Fsck reads every object of g's repository, and returns the lines in which git reports
// damage. A sound repository gives none.
func (g Git) Fsck(ctx context.Context) ([]string, error) {
	var stdout strings.Builder
	err := g.run(ctx, nil, &stdout, []string{"fsck", "--full", "--no-dangling", "--no-progress"})
	failed, ok := errors.AsType[*Error](err)
	if !ok || failed.Exit <= 0 {
		return nil, err
	}
	lines := strings.FieldsFunc(failed.stderr+"\n"+stdout.String(), func(r rune) bool { return r == '\n' })
	if len(lines) == 0 {
		return nil, err
	}
	return lines, nil
}
