package agent

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"amux/skills"
)

func TestWrittenIsWhatATaskChangedInItsWorkspace(t *testing.T) {
	t.Parallel()
	dirs := folders{launch: t.TempDir()}
	workspace, a := filepath.Join(dirs.launch, "workspace"), skills.File{Data: []byte("a")}
	left := skills.Files{"same": a, "edited": {}, "new/file": a, ".git/config": a, "huge": {Data: make([]byte, maxWrittenBytes+1)}}
	equal(t, left.Write(workspace), nil)
	equal(t, skills.Files{"private": a}.Write(dirs.launch), nil)
	equal(t, os.Symlink("../private", filepath.Join(workspace, "link")), nil)
	read := writtenReader(Spec{Task: true, Inputs: skills.Files{"same": a, "edited": a, "gone": a}}, dirs)
	w := must(read(t.Context()))
	equal(t, fmt.Sprint(slices.Sorted(maps.Keys(w.Files)), w.Removed, slices.Sorted(maps.Keys(w.Unread))),
		"[edited new/file] [gone] [.git huge link]")
}

func TestWrittenHasWhatScriptsLeftInTheirOutput(t *testing.T) {
	t.Parallel()
	for inWorkspace, want := range map[string]string{
		"order.csv":             "[AMUX_OUTPUT/order.csv order.csv] [AMUX_OUTPUT/link]",
		"AMUX_OUTPUT/order.csv": "[AMUX_OUTPUT/order.csv AMUX_OUTPUT_/order.csv] [AMUX_OUTPUT_/link]",
	} {
		dirs := folders{launch: t.TempDir()}
		output := sessionFilesIn(dirs.launch, false).output
		equal(t, skills.Files{"workspace/" + inWorkspace: {}}.Write(dirs.launch), nil)
		equal(t, skills.Files{"order.csv": {}}.Write(output), nil)
		equal(t, os.Symlink("order.csv", filepath.Join(output, "link")), nil)
		w := must(writtenReader(Spec{Task: true}, dirs)(t.Context()))
		equal(t, fmt.Sprint(slices.Sorted(maps.Keys(w.Files)), slices.Sorted(maps.Keys(w.Unread))), want)
	}
}
