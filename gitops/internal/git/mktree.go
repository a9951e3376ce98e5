package git

import (
	"context"
	"encoding/hex"
	"strconv"
)

// A TreeWriter is one git mktree that writes any number of trees.
type TreeWriter struct {
	start func() (*batch, error)
	batch *batch
}

// NewTreeWriter returns a writer whose git starts at the first tree. The
// entries' objects need not be in g's repository.
func (g Git) NewTreeWriter(ctx context.Context) *TreeWriter {
	return &TreeWriter{start: func() (*batch, error) { return g.startBatch(ctx, "mktree", "--batch", "--missing", "-z") }}
}

// Write stores tree and returns its id.
func (w *TreeWriter) Write(tree Tree) (_ ID, err error) {
	if w.batch == nil {
		if w.batch, err = w.start(); err != nil {
			return ID{}, err
		}
	}
	var line []byte
	for _, entry := range tree {
		var kind string
		switch entry.Mode {
		case Folder:
			kind = " tree "
		case Submodule:
			kind = " commit "
		default:
			kind = " blob "
		}
		line = append(strconv.AppendUint(line[:0], uint64(entry.Mode), 8), kind...)
		line = append(hex.AppendEncode(line, entry.ID[:]), '\t')
		line = append(append(line, entry.Name...), 0)
		_, _ = w.batch.requests.Write(line) // ask reports the error
	}
	_ = w.batch.requests.WriteByte(0)
	reply, err := w.batch.ask()
	if err != nil {
		return ID{}, w.batch.fail(err)
	}
	return ParseID(reply)
}

// Close ends git. Each tree was complete when Write returned.
func (w *TreeWriter) Close() {
	if w.batch != nil {
		_ = w.batch.close()
	}
}
