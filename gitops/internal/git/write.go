package git

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"amux/skills"
)

// Import writes a commit that holds exactly files to ref, in one process however
// many there are. A zero parent is none.
func (g Git) Import(ctx context.Context, ref string, parent ID, message string, files skills.Files) error {
	text := func(format string, args ...any) io.Reader { return strings.NewReader(fmt.Sprintf(format, args...)) }
	stream := []io.Reader{text("commit %s\ncommitter amux <amux@localhost> now\ndata %d\n%s\n", ref, len(message), message)}
	if parent != (ID{}) {
		stream = append(stream, text("from %s\ndeleteall\n", parent))
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		file := files[path]
		stream = append(stream, text("M %06o inline %s\ndata %d\n",
			modeOf(file), Quote(path), len(file.Data)), bytes.NewReader(file.Data))
	}
	_, err := g.Run(ctx, io.MultiReader(append(stream, text("done\n"))...),
		"fast-import", "--quiet", "--done", "--depth=0", "--date-format=now")
	return err
}

func modeOf(file skills.File) Mode {
	if file.Executable {
		return Executable
	}
	return Regular
}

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
