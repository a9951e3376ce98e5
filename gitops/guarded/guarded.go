// Package guarded says which files of a workspace are kept back: its .git, where a file can
// make git run anything or hold a token, and its .env files. The file tools, the diff and the
// sandbox all ask here.
package guarded

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	gitName    = ".git"
	envName    = ".env"
	sampleName = ".env.example"
)

// maxScanned bounds the search of a folder's top for links, so that a huge one delays no command.
const maxScanned = 2000

// A Folder is a workspace with guarded names. Its methods take absolute paths with no link before their last name.
type Folder struct {
	Path   string
	Env    bool     // its .env files are guarded, as well as every .git
	Linked []string // what the guarded names at its top lead to, and the repositories around it
	Hooks  []string // what those repositories run or take settings from, outside a .git; it may be read

	userHooks []string
}

// Open reads the top of dir, which is absolute and free of links, and its git settings. userHooks are
// as UserHooks returns them, and matter only to what may not be changed.
func Open(dir string, env bool, userHooks ...string) Folder {
	f := Folder{Path: dir, Env: env, userHooks: userHooks}
	for below, above := "", dir; above != below; below, above = above, filepath.Dir(above) {
		f.Linked = append(f.Linked, gitFolders(above)...)
		f.Hooks = append(f.Hooks, f.hooksOf(above)...)
	}
	if !env {
		return f
	}
	var names []string
	if top, err := os.Open(dir); err == nil {
		names, _ = top.Readdirnames(maxScanned) // an empty folder gives io.EOF
		_ = top.Close()
	}
	for _, name := range append(names, envName) {
		if !f.Guards(name) {
			continue
		}
		if text, err := os.Readlink(filepath.Join(dir, name)); err == nil && filepath.Base(text) != sampleName && text != os.DevNull {
			f.Linked = append(f.Linked, targets(dir, text)...)
		}
	}
	return f
}

// Guards reports whether a file or folder of this name is kept back, with all that is in it.
func (f Folder) Guards(name string) bool {
	name = strings.ToLower(name)
	return name == gitName || f.Env && name != sampleName && (name == envName || strings.HasPrefix(name, envName+"."))
}

// Globs returns patterns that match the names that f Guards, if they are compared without case.
func (f Folder) Globs() []string {
	if !f.Env {
		return []string{gitName}
	}
	globs := []string{gitName, envName, sampleName + "?*"}
	for i := len(envName + "."); i < len(sampleName); i++ { // a glob cannot say "except"
		globs = append(globs, sampleName[:i], sampleName[:i]+"[^"+sampleName[i:i+1]+"]*")
	}
	return globs
}

// Contains reports whether path is the folder or lies in it.
func (f Folder) Contains(path string) bool { return within(path, f.Path) }

// Covers reports whether path is kept back. It need not exist.
func (f Folder) Covers(path string) bool {
	inside := f.Contains(path)
	if inside && slices.ContainsFunc(strings.Split(path[len(f.Path):], "/"), f.Guards) {
		return true
	}
	return slices.ContainsFunc(f.linkedNear(path), func(linked string) bool {
		return within(path, linked) && (!inside || !within(f.Path, linked)) // a worktree may lie in its bare repository
	})
}

// Pins reports whether moving path would uncover something, by moving the folder or what a guarded name leads to.
func (f Folder) Pins(path string) bool {
	return within(f.Path, path) || slices.ContainsFunc(f.linkedNear(path), func(linked string) bool {
		return within(linked, path) && !f.Guards(filepath.Base(linked))
	}) || slices.ContainsFunc(f.hooksNear(path), func(hook string) bool { return within(hook, path) })
}

// linkedNear adds to Linked the git folders of the nested repositories that path is in.
func (f Folder) linkedNear(path string) []string {
	linked := slices.Clip(f.Linked)
	for dir := filepath.Dir(path); len(dir) > len(f.Path) && f.Contains(dir); dir = filepath.Dir(dir) {
		linked = append(linked, slices.DeleteFunc(gitFolders(dir), func(git string) bool { return within(dir, git) })...)
	}
	return linked
}

// gitFolders returns dir's .git, if it has one, and where that leads as a link or as a file.
func gitFolders(dir string) []string {
	dotGit := filepath.Join(dir, gitName)
	info, err := os.Lstat(dotGit)
	if err != nil {
		return nil
	}
	folders := []string{dotGit}
	if info.IsDir() {
		return folders
	}
	if text, err := os.Readlink(dotGit); err == nil {
		folders = append(folders, targets(dir, text)...)
	}
	if text, ok := strings.CutPrefix(readSmall(dotGit), "gitdir: "); ok {
		folders = append(folders, targets(dir, text)...)
	}
	own := folders[len(folders)-1]
	if shared := readSmall(filepath.Join(own, "commondir")); shared != "" {
		folders = append(folders, targets(own, shared)...)
	}
	return folders
}

// readSmall returns the text of a small regular file, or nothing.
func readSmall(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	data, _ := os.ReadFile(file) // what cannot be read leads git nowhere either
	return strings.TrimSpace(string(data))
}

// targets returns the path that a link in dir names, which may be missing or a link itself, and then where that ends.
func targets(dir, text string) []string {
	if !filepath.IsAbs(text) {
		text = filepath.Join(dir, text)
	}
	paths := []string{filepath.Clean(text)}
	if end, err := filepath.EvalSymlinks(text); err == nil && end != paths[0] {
		paths = append(paths, end)
	}
	return paths
}

// within ignores case, as some file systems do.
func within(path, dir string) bool {
	dir = strings.TrimSuffix(dir, "/")
	return len(path) >= len(dir) && strings.EqualFold(path[:len(dir)], dir) && (len(path) == len(dir) || path[len(dir)] == '/')
}
