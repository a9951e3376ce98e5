package skills

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// entries lists a folder, without the entries that no Pack may hold.
func (c *checker) entries(dir string) (allowed, refused []fs.DirEntry) {
	all, err := fs.ReadDir(c.fsys, dir)
	if err != nil {
		c.failRead(dir, err)
	}
	names := make([]string, len(all))
	for i, entry := range all {
		names[i] = entry.Name()
		if c.allows(path.Join(dir, entry.Name()), entry.Type()) {
			allowed = append(allowed, entry)
		} else {
			refused = append(refused, entry)
		}
	}
	c.checkCollisions(dir, names)
	return allowed, refused
}

// allows checks the path and the type of one file or folder.
func (c *checker) allows(name string, mode fs.FileMode) bool {
	switch err := checkSpelling(name); {
	case err != nil:
		c.fail(name, 0, "%v", err)
	case mode&fs.ModeSymlink != 0 && !isRead(name): // such as CLAUDE.md, for the people who work in a clone
		return true
	case mode&fs.ModeSymlink != 0:
		c.fail(name, 0, "is a symbolic link; replace it with a copy of what it points to")
	case !mode.IsDir() && !mode.IsRegular():
		c.fail(name, 0, "is a submodule or a special file; replace it with regular files")
	default:
		return true
	}
	return false
}

// isRead reports whether a path lies where amux reads a Pack, in any spelling.
func isRead(name string) bool {
	top, _, _ := strings.Cut(Fold(name), "/")
	return top == manifestFile || top == profilesDir || top == skillsDir
}

// checkCollisions looks at the sorted names of one folder.
func (c *checker) checkCollisions(dir string, names []string) {
	first := make(map[string]string, len(names))
	for _, name := range names {
		key := Fold(name)
		if other, taken := first[key]; taken {
			c.fail(path.Join(dir, name), 0,
				"differs from %+q only by case or Unicode form, so macOS takes them for one; rename one of them", other)
		} else {
			first[key] = name
		}
	}
}

// A folder is what a walk learned about the files under one folder.
type folder struct {
	dir        string
	sizes      map[string]int64  // of the regular files, by their path in the Pack
	refused    map[string]bool   // paths that already have a finding
	meant      map[string]string // the files, by the name that each may be a misspelling of
	total      int64
	executable bool
}

func newFolder(dir string) *folder {
	return &folder{dir: dir, sizes: map[string]int64{}, refused: map[string]bool{}}
}

// scan checks the names, types and sizes of all that is under dir.
func (c *checker) scan(dir string) *folder {
	f := newFolder(dir)
	c.walk(f, dir)
	if len(f.sizes) > maxUnitFiles {
		c.fail(dir, 0, "holds more than the limit of %d files; remove some, or split it", maxUnitFiles)
	}
	if f.total > maxUnitSize {
		c.fail(dir, 0, "holds %d bytes, over the limit of %d MiB; remove some files, or split it", f.total, maxUnitSize>>20)
	}
	return f
}

func (c *checker) walk(f *folder, dir string) {
	for _, entry := range c.addFiles(f, dir) {
		c.walk(f, path.Join(dir, entry.Name()))
	}
}

// addFiles records the files of dir in f, and returns its subfolders.
func (c *checker) addFiles(f *folder, dir string) (subfolders []fs.DirEntry) {
	allowed, refused := c.entries(dir)
	for _, entry := range refused {
		f.refused[path.Join(dir, entry.Name())] = true
	}
	for _, entry := range allowed {
		if entry.IsDir() {
			subfolders = append(subfolders, entry)
			continue
		}
		name := path.Join(dir, entry.Name())
		info, err := entry.Info()
		switch {
		case err != nil:
			c.failRead(name, err)
			f.refused[name] = true
			continue
		case info.Size() > maxFileSize:
			c.fail(name, 0, "%v", CheckFileSize(info.Size()))
			f.refused[name] = true
		}
		f.sizes[name] = info.Size()
		f.total += info.Size()
		f.executable = f.executable || isExecutable(info)
	}
	return subfolders
}

// require returns the size of a file that f must have. If the file is missing, the finding
// names a lookalike, or gives remedy if there is none.
func (c *checker) require(f *folder, name, remedy string) (int64, bool) {
	if f.refused[name] {
		return 0, false
	}
	if size, ok := f.sizes[name]; ok {
		return size, true
	}
	if other, ok := f.lookalike(name); ok {
		c.fail(name, 0, "is missing, but %q is there; rename that to exactly %q", path.Base(other), path.Base(name))
	} else {
		c.fail(name, 0, "is missing; %s", remedy)
	}
	return 0, false
}

// lookalike finds name in another case, as .yml, or with the .txt that Notepad adds.
func (f *folder) lookalike(name string) (string, bool) {
	if f.meant == nil {
		f.meant = map[string]string{}
		for _, other := range slices.Sorted(maps.Keys(f.sizes)) {
			key := strings.TrimSuffix(Fold(other), ".txt")
			if stem, ok := strings.CutSuffix(key, ".yml"); ok {
				key = stem + ".yaml"
			}
			f.meant[key] = other
		}
	}
	other, ok := f.meant[Fold(name)]
	return other, ok
}
