package tools

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// OutputVariable names the folder that a script may always write.
const OutputVariable = "AMUX_OUTPUT"

// maxListedFiles bounds the files that one result names.
const maxListedFiles = 50

// An OutputFile is one that a run of a script made or changed in its output folder.
type OutputFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// ExpandOutput puts folder where text names the variable as a shell would. A model has no shell to do that.
func ExpandOutput(text, folder string) string {
	return strings.NewReplacer("${"+OutputVariable+"}", folder, "$"+OutputVariable, folder).Replace(text)
}

// An outputState is what tells one state of a file from the next.
type outputState struct{ size, modified int64 }

// scanOutput returns the regular files under folder, by path. It follows no link.
func scanOutput(folder string) map[string]outputState {
	files := map[string]outputState{}
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() { // what cannot be read could not be sent either
			if info, err := entry.Info(); err == nil {
				files[path] = outputState{info.Size(), info.ModTime().UnixNano()}
			}
		}
		return nil
	})
	return files
}

// outputSince lists the files under folder that differ from before, and counts those that do not fit the list.
func outputSince(folder string, before map[string]outputState) (files []OutputFile, more int) {
	now := scanOutput(folder)
	for _, path := range slices.Sorted(maps.Keys(now)) {
		if now[path] != before[path] {
			files = append(files, OutputFile{path, now[path].size})
		}
	}
	listed := min(len(files), maxListedFiles)
	return files[:listed], len(files) - listed
}
