package workspace

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"amux/gitops/refusal"
)

// ObjectFolders returns the folder objects of a repository in a workspace, and all that it borrows
// from through git's alternates, free of symbolic links. It refuses a repository that could
// take objects from amux's home, other than from the workspace itself.
func ObjectFolders(objects, workspace, home string) (folders []string, _ error) {
	for next := []string{objects}; len(next) > 0; next = next[1:] {
		folder, err := filepath.EvalSymlinks(next[0])
		if err != nil || slices.Contains(folders, folder) { // git, too, passes over one that is missing
			continue
		}
		if isPrivate(folder, workspace, home) || within(folder, home) {
			return nil, refusal.New(refusal.ForbiddenPath,
				"the workspace's repository borrows objects from amux's home; remove that link, or that line of objects/info/alternates")
		}
		if holdsLink(folder) {
			return nil, refusal.New(refusal.ForbiddenPath,
				"the workspace's repository has a symbolic link among its objects, which could lead anywhere; replace the link with a copy")
		}
		borrowed, err := alternates(folder)
		if err != nil {
			return nil, err
		}
		folders, next = append(folders, folder), append(next, borrowed...)
	}
	return folders, nil
}

// alternates returns the folders that a folder of objects names as its lenders.
func alternates(objects string) (folders []string, _ error) {
	file := filepath.Join(objects, "info", "alternates")
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	data, err := os.ReadFile(file)
	for line := range strings.SplitSeq(string(data), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		path, malformed := line, error(nil)
		if line[0] == '"' {
			path, malformed = strconv.Unquote(line)
		}
		if malformed != nil || strings.ContainsRune(path, 0) { // git would read a part of it
			return nil, fmt.Errorf("%s has a line that is not a path; remove that line", file)
		}
		if !filepath.IsAbs(path) {
			path = objects + "/" + path // Join would take out a ".." that follows a link
		}
		folders = append(folders, path)
	}
	return folders, err
}

// holdsLink looks as deep as git keeps its objects and their lists.
func holdsLink(objects string) (found bool) {
	_ = fs.WalkDir(os.DirFS(objects), ".", func(name string, entry fs.DirEntry, err error) error { // never fails
		if found = found || err == nil && entry.Type()&fs.ModeSymlink != 0; err == nil &&
			entry.IsDir() && strings.Count(name, "/") > 1 {
			return fs.SkipDir
		}
		return nil
	})
	return found
}

// isPrivate reports whether path is in amux's home, and not in a workspace that amux keeps there.
func isPrivate(path, workspace, home string) bool {
	return within(home, path) && (within(workspace, home) || !within(workspace, path))
}

// within reports whether path, which holds no links, is dir or lies in it. It compares folders by
// identity, since a mount or a file system that ignores case gives one several names.
func within(dir, path string) bool {
	wanted, err := os.Stat(dir)
	for below := ""; err == nil && path != below; below, path = path, filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, wanted) {
			return true
		}
	}
	return false
}
