package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// installationParts are what the programs in PREFIX/bin need of PREFIX. The rest
// may hold a login, as ~/.cargo does.
var installationParts = []string{
	"bin", "lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg", // Unix, conda and venv
	"versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d", // pyenv, rbenv, asdf and mise
	"pkg", "src", "go.env", // Go
}

// programFolders returns what the programs on c's PATH need. Nobody has asked for
// these, so one that would expose amux's home or the user's is left out, and
// so is one that a command could have changed.
func (s Sandbox) programFolders(c Command, changeable []string) []string {
	dirs := resolve(slices.DeleteFunc(searchPath(c.Env), func(dir string) bool { return withinAny(dir, changeable) })...)
	// Each of these may be a link to an installation that is not on PATH, as in a venv.
	for _, name := range append([]string{"python3", "node"}, c.Args[:min(1, len(c.Args))]...) {
		if program, err := lookPath(name, c.Env); err == nil && filepath.Base(name) == name && !withinAny(program, changeable) {
			for _, file := range resolve(program) {
				dirs = append(dirs, filepath.Dir(file))
			}
		}
	}
	slices.Sort(dirs)
	var folders []string
	for _, dir := range slices.Compact(dirs) {
		if !withinAny(dir, systemFolders) {
			folders = append(folders, dir)
			folders = append(folders, installation(dir)...)
		}
	}
	slices.Sort(folders)
	private, home := append(ancestorsOf(s.Home), ancestorsOf(os.Getenv("HOME"))...), resolve(s.Home)
	return slices.DeleteFunc(resolve(slices.Compact(folders)...), func(path string) bool { return private.include(path) || withinAny(path, home) })
}

// installation returns what the programs in dir need outside it.
func installation(dir string) (parts []string) {
	if before, _, found := strings.Cut(dir+"/", "/node_modules/"); found {
		return []string{before + "/node_modules"}
	}
	prefix, user := filepath.Dir(dir), os.Getenv("HOME")
	if !slices.Contains([]string{"bin", "sbin", "shims"}, filepath.Base(dir)) ||
		slices.Contains(resolve(user, filepath.Join(user, ".local")), prefix) {
		return nil
	}
	for _, name := range installationParts {
		part := filepath.Join(prefix, name)
		if _, err := os.Lstat(part); err == nil { // one call, where resolving a missing part would take several
			parts = append(parts, part)
		}
	}
	return parts
}

// ProgramFiles returns what to grant to a command line from config.yaml: each
// file that it names by an absolute path, and that file's installation. It is not
// for a command line that a model or a Skill wrote.
func ProgramFiles(args []string) (paths []string) {
	for _, arg := range args {
		if info, err := os.Stat(arg); err != nil || !info.Mode().IsRegular() || !filepath.IsAbs(arg) {
			continue
		}
		paths = append(paths, arg)
		for _, file := range append(resolve(arg), arg) { // a venv's python is a link to another installation
			paths = append(paths, installation(filepath.Dir(file))...)
		}
	}
	return paths
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		rest, ok := strings.CutPrefix(path, dir)
		return ok && (rest == "" || rest[0] == '/')
	})
}

// searchPath returns the absolute folders of env's PATH. A relative one would
// let a file in the workspace stand in for an interpreter.
func searchPath(env []string) (dirs []string) {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			dirs = filepath.SplitList(value)
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}

func lookPath(name string, env []string) (string, error) {
	if filepath.Base(name) != name {
		if _, err := exec.LookPath(name); err != nil {
			return "", err
		}
		return filepath.Abs(name)
	}
	for _, dir := range searchPath(env) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return program, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

// systemSettings are the parts of /etc that a sandbox may read. For most users that is all
// of it. Root could also read the private files there, such as the one with amux's keys.
var systemSettings = sync.OnceValue(func() (paths []string) {
	for _, etc := range resolve("/etc") {
		paths, _ = publicParts(etc)
	}
	return paths
})

// publicParts returns the largest files and folders at path that hold nothing which this
// user can read and others cannot. whole says that none had to be left out.
func publicParts(path string) (parts []string, whole bool) {
	info, err := os.Lstat(path)
	switch {
	case err != nil || info.Mode()&os.ModeSymlink != 0: // what a link leads to is granted, or not, by itself
		return nil, true
	case info.Mode()&0o004 == 0:
		return nil, unix.Access(path, unix.R_OK) != nil
	case !info.IsDir():
		return []string{path}, true
	}
	entries, err := os.ReadDir(path)
	whole = err == nil
	for _, entry := range entries {
		below, all := publicParts(filepath.Join(path, entry.Name()))
		parts, whole = append(parts, below...), whole && all
	}
	if whole {
		return []string{path}, true
	}
	return parts, false
}
