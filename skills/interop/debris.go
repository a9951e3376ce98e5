package interop

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

const installedPackages = "holds installed packages, which are no part of a Skill"

var (
	packageFolders = []string{"node_modules", ".venv", "site-packages", "__pypackages__", ".tox", ".nox"}
	cacheFolders   = []string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".cache", ".ipynb_checkpoints", "__macosx"}
	cacheFile      = regexp.MustCompile(`^(\.ds_store|thumbs\.db|desktop\.ini|\._.*|.*\.py[co]|\..*\.sw[op])$`)
	variablesFile  = regexp.MustCompile(`^\.env(rc|[._-].*)?$`)
	// A file of variables that is meant to be shared says so in its name.
	sampleFile = regexp.MustCompile(`example|sample|template|dist|defaults|schema`)
)

// debris says why an entry is something that using a Skill leaves behind, or returns "".
func debris(entry fs.DirEntry) string { return debrisNamed(entry.Name(), !entry.Type().IsRegular()) }

func debrisNamed(name string, mayBeFolder bool) string {
	switch name = strings.ToLower(name); {
	case mayBeFolder && slices.Contains(packageFolders, name):
		return installedPackages
	case mayBeFolder && slices.Contains(cacheFolders, name), cacheFile.MatchString(name):
		return "is a cache that some program has left, and no part of a Skill"
	case variablesFile.MatchString(name) && !sampleFile.MatchString(name):
		return "may hold secrets, which would stay in the library's history for ever"
	}
	return ""
}

// isEnvironment reports whether a folder with these entries is a virtualenv or a conda environment.
func isEnvironment(entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "pyvenv.cfg" || e.Name() == "conda-meta" })
}
