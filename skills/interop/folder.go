package interop

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"amux/skills"
)

// A folder is the folder of one Skill or Profile.
type folder struct {
	dir     string
	name    string // as written
	main    file   // its SKILL.md, as it is spelled, or its profile.yaml
	files   []file
	omitted []Skip
	nested  []string // the folders in it that have a SKILL.md of their own
	err     error    // if part of it could not be listed
}

func (s *listing) listFolder(ctx context.Context, dir, main string) (folder, error) {
	f := folder{dir: dir, name: s.base(dir), main: file{path: main}}
	err := s.list(ctx, &f, ".", []string{dir})
	if at := slices.IndexFunc(f.files, func(found file) bool { return found.path == main }); at >= 0 {
		f.main = f.files[at]
	}
	return f, err
}

// list adds to f what is under its folder dir. The last of open is where that folder is in the
// Source, and the others are the folders through which the listing has come there.
func (s *listing) list(ctx context.Context, f *folder, dir string, open []string) error {
	from := open[len(open)-1]
	omit := func(name, reason string) { f.omitted = append(f.omitted, Skip{path.Join(f.dir, name), reason}) }
	entries, err := fs.ReadDir(s.FS, from)
	if err != nil {
		f.err = err
	}
	if err := s.count(ctx, entries); err != nil {
		return err
	}
	if dir != "." && isEnvironment(entries) {
		omit(dir, installedPackages)
		return nil
	} else if dir != "." && findFile(entries, skillFile) != nil {
		f.nested = append(f.nested, path.Join(f.dir, dir))
	}
	for _, entry := range entries {
		found := file{path.Join(dir, entry.Name()), path.Join(from, entry.Name()), entry}
		reason := debris(entry)
		if entry.Type()&fs.ModeSymlink != 0 && reason == "" {
			found, reason = s.copyOf(found, open)
		}
		switch base := strings.ToLower(entry.Name()); {
		case base == ".git":
		case base == ".gitattributes" || base == ".gitmodules":
			omit(found.path, "would change how git treats the library's files")
		case reason != "":
			omit(found.path, reason)
		case found.entry.IsDir():
			if err := s.list(ctx, f, found.path, append(open, found.from)); err != nil {
				return err
			}
		case found.entry.Type().IsRegular():
			f.files = append(f.files, found)
		default:
			omit(found.path, notAFile)
		}
	}
	return nil
}

// readUnit reads all of a folder into it, or refuses it. A Unit with a file missing would fail
// later, and less clearly. main is what the folder's main file is called in a Pack.
func (r *reader) readUnit(it *item, f folder, main string) {
	at := path.Join(f.dir, f.main.path)
	files, err := r.readFolder(f, it.unit(), main)
	if err != nil {
		it.refuse(at, "its folder cannot be taken: %v", err)
		return
	}
	if findings := files.Findings(); len(findings) > 0 {
		it.refuse(at, "%s", explain(findings, it.unit(), main))
		return
	}
	it.files, it.omitted = files, f.omitted
	for _, file := range files {
		r.room -= int64(len(file.Data))
	}
}

const onlyAPointer = "is only a Git LFS pointer; to have the file, clone the source with Git LFS installed, " +
	"and import that folder"

func isPointer(data []byte) bool {
	const maxPointer = 1024
	return len(data) < maxPointer && bytes.HasPrefix(data, []byte("version https://git-lfs.github.com/spec/"))
}

func (r *reader) readFolder(f folder, unit skills.Unit, main string) (skills.Files, error) {
	if f.err != nil {
		return nil, f.err
	}
	if at := slices.IndexFunc(f.omitted, func(s Skip) bool { return s.Path == path.Join(f.dir, f.main.path) }); at >= 0 {
		return nil, errors.New("it " + f.omitted[at].Reason)
	}
	sizes, executable := map[string]int64{}, map[string]bool{}
	for _, file := range f.files {
		info, err := file.entry.Info()
		if err != nil {
			return nil, err
		}
		sizes[file.path], executable[file.path] = info.Size(), info.Mode()&0o100 != 0
	}
	if err := skills.CheckSizes(sizes); err != nil {
		return nil, err
	}
	files := make(skills.Files, len(f.files))
	for _, file := range f.files {
		to := string(unit) + "/" + file.path
		if file.path == f.main.path {
			to = string(unit) + "/" + main
		}
		if err := skills.CheckPath(to); err != nil {
			return nil, err
		}
		data, err := fs.ReadFile(r.FS, file.from)
		if err != nil {
			return nil, err
		}
		files[to] = skills.File{Data: data, Executable: executable[file.path]}
	}
	return files, nil
}

// explain turns a Unit's first findings into the reason for skipping its main file.
func explain(findings []skills.Finding, unit skills.Unit, main string) string {
	const enough = 3
	var reasons []string
	for _, finding := range findings[:min(enough, len(findings))] {
		if name := strings.TrimPrefix(finding.Path, string(unit)+"/"); name != main && name != string(unit) {
			finding.Message = name + " " + finding.Message
		}
		reasons = append(reasons, finding.Message)
	}
	return strings.Join(reasons, ". ")
}

const installedPackages = "holds installed packages, which are no part of a Skill"

var (
	packageFolders = []string{"node_modules", ".venv", "site-packages", "__pypackages__", ".tox", ".nox"}
	cacheFolders   = []string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".cache", ".ipynb_checkpoints",
		"__macosx"}
	cacheFile     = regexp.MustCompile(`^(\.ds_store|thumbs\.db|desktop\.ini|\._.*|.*\.py[co]|\..*\.sw[op])$`)
	variablesFile = regexp.MustCompile(`^\.env(rc|[._-].*)?$`)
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
