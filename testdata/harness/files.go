package harness

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

func init() {
	register("write FILE [times N] TEXT", 2, func(s *script, args []string) {
		file := s.MkAbs(args[0])
		times, args := qualifier(args[1:], "times", "1")
		n, err := strconv.Atoi(times)
		s.Check(err)
		var content strings.Builder
		text := s.unescape(strings.Join(args, " "))
		for i := range n {
			content.WriteString(strings.ReplaceAll(text, "{n}", strconv.Itoa(i+1)))
		}
		s.Check(os.MkdirAll(filepath.Dir(file), 0o777))
		s.Check(os.WriteFile(file, []byte(content.String()), 0o666))
	})
}

// unescape reads Go's escapes, for the bytes that an archive cannot hold or show.
func (s *script) unescape(text string) string {
	plain, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	s.Check(err)
	return plain
}

type file struct {
	data       string
	executable bool
}

// A tree is files by their slash-separated paths.
type tree map[string]file

func (s *script) readTree(dir string) tree {
	files, fsys := tree{}, os.DirFS(s.MkAbs(dir))
	s.Check(fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		data, err := fs.ReadFile(fsys, path)
		files[path] = file{string(data), info.Mode()&0o100 != 0}
		return err
	}))
	return files
}

// edited returns files after each edit: PATH+=LINE appends a line, -PATH
// removes a file or folder, and DIR lays a folder over them.
func (s *script) edited(files tree, edits []string) tree {
	files = maps.Clone(files)
	for _, edit := range edits {
		if path, line, ok := strings.Cut(edit, "+="); ok {
			files[path] = file{files[path].data + s.unescape(line) + "\n", files[path].executable}
		} else if gone, ok := strings.CutPrefix(edit, "-"); ok {
			before := len(files)
			maps.DeleteFunc(files, func(path string, _ file) bool { return strings.HasPrefix(path+"/", gone+"/") })
			if len(files) == before {
				s.Fatalf("there is no %s to remove", gone)
			}
		} else {
			maps.Copy(files, s.readTree(edit))
		}
	}
	return files
}
