package guarded

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxSettingsFiles bounds the files that one repository's config may lead to, which may include each other.
const maxSettingsFiles = 32

// Protects reports whether path may not be changed: it is covered, or git would run it or take settings from it.
func (f Folder) Protects(path string) bool {
	return f.Covers(path) || slices.ContainsFunc(f.hooksNear(path), func(hook string) bool { return within(path, hook) })
}

// hooksNear adds to Hooks those of the nested repositories that path is in.
func (f Folder) hooksNear(path string) []string {
	hooks := slices.Clip(f.Hooks)
	for dir := filepath.Dir(path); len(dir) > len(f.Path) && f.Contains(dir); dir = filepath.Dir(dir) {
		hooks = append(hooks, f.hooksOf(dir)...)
	}
	return hooks
}

// hooksOf returns the paths below f from which the repository at top, if there is one, takes hooks or settings.
func (f Folder) hooksOf(top string) []string {
	var files, folders []string
	for _, git := range gitFolders(top) {
		files = append(files, filepath.Join(git, "config"), filepath.Join(git, "config.worktree"))
		folders = append(folders, filepath.Join(git, "hooks"))
	}
	hooks, paths := followSettings(files, accountHome)
	for _, text := range f.userHooks {
		if filepath.IsAbs(text) && top == f.Path || !filepath.IsAbs(text) && len(files) > 0 {
			hooks = append(hooks, text)
		}
	}
	for _, text := range hooks {
		folders = append(folders, targets(top, text)[0])
	}
	for _, folder := range folders {
		found := targets(top, folder)
		paths = append(paths, found...)
		if filepath.Base(folder) == "_" { // husky's hooks, which run the scripts beside their folder
			paths = append(paths, filepath.Dir(folder))
		}
		entries, _ := os.ReadDir(folder) // there need not be one
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink == 0 {
				continue
			}
			if text, err := os.Readlink(filepath.Join(folder, entry.Name())); err == nil {
				paths = append(paths, targets(found[len(found)-1], text)...)
			}
		}
	}
	for i, path := range paths {
		paths[i] = firstMissing(path)
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		return !f.Contains(path) || within(f.Path, path) || slices.Contains(strings.Split(path[len(f.Path):], "/"), gitName)
	})
}

// UserHooks returns the folders of hooks that the git settings of this process's user and of the machine name,
// and the files that hold those settings. A relative path is one in each repository.
func UserHooks() []string {
	home := os.Getenv("HOME")
	var files []string
	for _, file := range []string{
		cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"), os.Getenv("GIT_CONFIG_GLOBAL"), filepath.Join(home, ".gitconfig"),
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "config"),
	} {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && filepath.IsAbs(file) {
			files = append(files, file)
		}
	}
	hooks, included := followSettings(files, func() string { return home })
	return slices.Concat(hooks, files, included)
}

// followSettings returns each core.hooksPath of some git configs and of those that they include, and the latter.
// home gives what a leading ~ stands for.
func followSettings(files []string, home func() string) (hooks, included []string) {
	expand := func(path string) string {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			return filepath.Join(home(), rest)
		}
		return path
	}
	for i := 0; i < min(len(files), maxSettingsFiles); i++ {
		own, more := pathSettings(readSmall(files[i]))
		for _, text := range own {
			hooks = append(hooks, expand(text))
		}
		for _, text := range more {
			found := targets(filepath.Dir(files[i]), expand(text))
			files, included = append(files, found[0]), append(included, found...)
		}
	}
	return hooks, included
}

// firstMissing returns path, or the highest folder above it that does not exist, where a link could be put.
func firstMissing(path string) string {
	for {
		if _, err := os.Lstat(filepath.Dir(path)); !os.IsNotExist(err) {
			return path
		}
		path = filepath.Dir(path)
	}
}

var configLine = regexp.MustCompile(`^\s*(?:\[([\w.-]+)(?:\s+"(?:[^"\\]|\\.)*")?\]\s*)?(?:([\w-]+)\s*=((?:[^"#;\\]|\\.|"(?:[^"\\]|\\.)*")*))?`)

// pathSettings returns each core.hooksPath of a git config, and each file that it includes. git is not asked,
// because it names no file that is missing, or whose condition does not hold yet.
func pathSettings(config string) (hooks, included []string) {
	unquote := strings.NewReplacer(`\"`, `"`, `\\`, `\`, `"`, "")
	var section string
	for line := range strings.Lines(strings.NewReplacer("\uFEFF", "", "\\\r\n", "", "\\\n", "").Replace(config)) {
		parts := configLine.FindStringSubmatch(line)
		if parts[1] != "" {
			section = parts[1]
		}
		value := unquote.Replace(strings.TrimSpace(parts[3]))
		if value == "" {
			continue
		}
		switch strings.ToLower(section + "." + parts[2]) {
		case "core.hookspath":
			hooks = append(hooks, value)
		case "include.path", "includeif.path":
			included = append(included, value)
		}
	}
	return hooks, included
}

// accountHome asks for the account's home, since the sandbox has a HOME of its own. It is empty if there is none.
func accountHome() string {
	account, err := user.Current()
	if err != nil {
		return ""
	}
	return account.HomeDir
}
