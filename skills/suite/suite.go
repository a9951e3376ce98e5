// Package suite reads an expert's saved tests: the evals/evals.json files of the
// Agent Skills format, in the dialects that people write. It runs nothing.
package suite

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"amux/skills"
	"amux/skills/bom"
	"amux/skills/internal/evals"
)

// BadSuite is the warning for a file of which no case can be read.
const BadSuite skills.WarningCode = "bad_suite"

const (
	folderName = evals.Folder
	fileName   = "evals.json"
	maxSize    = 1 << 20 // of one file, as UTF-8
)

// A Suite is the saved tests of some Units.
type Suite struct {
	Cases []Case
	// Warnings name the files that could not be read.
	Warnings []skills.Warning
}

// Read returns every case of the units, in their order. A case that cannot run is
// returned too, and says why. A Unit that is absent, or has no suite, adds nothing.
func Read(pack fs.FS, units ...skills.Unit) (s Suite) {
	for _, unit := range units {
		source, err := locate(pack, unit)
		var entries []any
		if err == nil {
			entries, err = readEntries(pack, source)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.Warnings = append(s.Warnings, skills.Warning{Code: BadSuite, Path: source, Message: "none of its cases can run: " + err.Error()})
		}
		files := &fixtures{pack: pack, unit: unit, source: source, read: map[string]fixture{}}
		for i, entry := range entries {
			s.Cases = append(s.Cases, newCase(entry, i+1, files))
		}
	}
	return s
}

// Unreadable returns the paths of the files that could not be read.
func (s Suite) Unreadable() (paths []string) {
	for _, warning := range s.Warnings {
		paths = append(paths, warning.Path)
	}
	return paths
}

// Ready returns the cases that can run.
func Ready(cases []Case) []Case {
	return slices.DeleteFunc(slices.Clone(cases), func(c Case) bool { return c.Skipped != "" })
}

// Holds reports whether a path of the Pack is, or is in, the top-level evals folder of a Profile or Skill.
func Holds(name string) bool { return evals.Holds(name) }

// locate returns the path of a Unit's suite, in whatever letter case it was saved.
// If there is none, it returns where one would go, and fs.ErrNotExist.
func locate(pack fs.FS, unit skills.Unit) (string, error) {
	if unit == skills.ManifestUnit {
		return "", fs.ErrNotExist
	}
	found, names := string(unit), []string{folderName, fileName}
	for i, name := range names {
		entries, err := fs.ReadDir(pack, found)
		at := slices.IndexFunc(entries, func(e fs.DirEntry) bool {
			return strings.EqualFold(e.Name(), name) && e.IsDir() == (name == folderName)
		})
		if at < 0 {
			if err == nil {
				err = fs.ErrNotExist
			}
			return path.Join(found, path.Join(names[i:]...)), err
		}
		found = path.Join(found, entries[at].Name())
	}
	return found, nil
}

var errTooLarge = fmt.Errorf("a suite holds %d MiB at most; move long material into a case's files", maxSize>>20)

func readEntries(pack fs.FS, source string) ([]any, error) {
	file, err := pack.Open(source)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(bom.NewReader(file), maxSize+1))
	if err != nil {
		return nil, err
	}
	return parse(text)
}

// parse returns what a file lists as its cases.
func parse(text []byte) ([]any, error) {
	switch {
	case len(text) > maxSize:
		return nil, errTooLarge
	case !utf8.Valid(text):
		return nil, errors.New("it is not UTF-8; save it as that")
	}
	document, err := decode(text)
	if err != nil {
		return nil, err
	}
	entries, ok := entriesOf(document)
	if !ok {
		return nil, errors.New(`it holds no list of cases; write it as {"evals": [{"prompt": ..., "assertions": [...]}]}`)
	}
	return entries, nil
}
