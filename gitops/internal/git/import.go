package git

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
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
		stream = append(stream, text("M %06o inline %s\ndata %d\n", modeOf(file), Quote(path), len(file.Data)), bytes.NewReader(file.Data))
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
