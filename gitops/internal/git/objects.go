package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
	trees treeCache

	mu     sync.Mutex
	batch  *batch
	closed bool
}

// NewObjects returns a reader of g's repository. git starts at the first read.
func (g Git) NewObjects() *Objects { return &Objects{git: g} }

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
	found, err := o.read("contents", id.String())
	return found.data, err
}

// Size implements Store.
func (o *Objects) Size(id ID) (int64, error) {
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
