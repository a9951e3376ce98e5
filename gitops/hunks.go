package gitops

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"amux/skills"
	"amux/skills/keyscan"
)

// A Hunk is the smallest part of a diff that can be taken or left. A file's change that has
// no @@ line, such as a binary file's or a new mode, is one Hunk with no Header.
type Hunk struct {
	Number int    `json:"number"` // from 1, in the order of the diff
	Path   string `json:"path"`
	Header string `json:"header"` // the @@ line
	// FirstChange is the first line that it adds or removes and that is not blank, with its sign.
	FirstChange string `json:"-"`

	old, new lineRange
}

// FirstLines returns the number of its first line in the old file, and in the new one.
func (h Hunk) FirstLines() (before, after int) { return h.old.start + 1, h.new.start + 1 }

// A lineRange counts lines from 0, and does not include end.
type lineRange struct{ start, end int }

var hunkRanges = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

// Hunks lists the hunks of a diff that git wrote.
func Hunks(diff string) []Hunk {
	hunks := []Hunk{}
	// Every line of a file's content has a sign or a space before it, so none can pass for a header.
	for line := range strings.Lines(diff) {
		line = strings.TrimSuffix(line, "\n")
		if names, ok := strings.CutPrefix(line, "diff --git "); ok {
			hunks = append(hunks, Hunk{Number: len(hunks) + 1, Path: pathIn(names[min(len(names), len(names)/2+1):], "b/")})
			continue
		} else if len(hunks) == 0 {
			continue
		}
		switch last := &hunks[len(hunks)-1]; {
		case strings.HasPrefix(line, "@@ ") && hunkRanges.MatchString(line): // a stored diff may be cut inside one
			m := hunkRanges.FindStringSubmatch(line)
			next := Hunk{Number: last.Number, Path: last.Path, Header: line, old: rangeOf(m[1], m[2]), new: rangeOf(m[3], m[4])}
			if last.Header == "" {
				*last = next
			} else {
				next.Number++
				hunks = append(hunks, next)
			}
		case strings.HasPrefix(line, "rename to "):
			last.Path = pathIn(line, "rename to ")
		case last.Header != "" && last.FirstChange == "" && line != "" && (line[0] == '+' || line[0] == '-'):
			if strings.TrimSpace(line[1:]) != "" {
				last.FirstChange = line
			}
		}
	}
	return hunks
}

// pathIn returns the path that follows prefix. Git may have quoted it, with or without the prefix.
func pathIn(text, prefix string) string {
	before, quoted, _ := strings.Cut(text, `"`)
	if plain, err := strconv.Unquote(`"` + quoted); err == nil {
		text = before + plain
	}
	return strings.TrimPrefix(text, prefix)
}

func rangeOf(first, count string) lineRange {
	start, _ := strconv.Atoi(first) // hunkRanges has checked both
	lines := 1
	if count != "" {
		lines, _ = strconv.Atoi(count)
	}
	if lines > 0 { // an empty range names the line before it
		start--
	}
	return lineRange{start, start + lines}
}

// HideKeys returns git's diff between some Views with <key> in place of each key, also of one that it shows only
// a part of. The diff keeps its lines and its Hunks. A View may be nil.
func HideKeys(diff string, scanner keyscan.Scanner, views ...*View) (string, error) {
	var sources []string
	collect := func(data []byte) {
		if len(scanner.Find(data)) > 0 {
			sources = append(sources, string(data))
		}
	}
	collect([]byte(diff))
	for _, hunk := range slices.CompactFunc(Hunks(diff), func(a, b Hunk) bool { return a.Path == b.Path }) {
		for _, view := range views {
			if view == nil || hunk.Header == "" {
				continue
			}
			files := skills.Files{}
			if err := readInto(files, view.FS, hunk.Path); err != nil {
				return "", err
			}
			collect(files[hunk.Path].Data)
		}
	}
	if len(sources) == 0 {
		return diff, nil
	}
	hide := scanner.Hider(strings.Join(sources, "\n"))
	var hidden strings.Builder
	for line := range strings.Lines(diff) {
		text := strings.TrimSuffix(line, "\n")
		start := min(len(text), max(1, len(hunkRanges.FindString(text)))) // past its sign, or its ranges
		hidden.WriteString(text[:start] + hide(text[start:]) + line[len(text):])
	}
	return hidden.String(), nil
}

// Versions are the files that a Preview changes: as they were, as it leaves them, and as
// some of its hunks would. A file that one of these does not have is missing there.
type Versions struct{ Before, After, Part skills.Files }

// Keeping returns what becomes of p's files if only some hunks are taken. A file's new mode comes with
// any of its hunks. p's diff must show no rename.
func (p *Preview) Keeping(kept func(Hunk) bool) (Versions, error) {
	v := Versions{skills.Files{}, skills.Files{}, skills.Files{}}
	byPath := map[string][]Hunk{}
	for _, hunk := range Hunks(p.Diff) {
		byPath[hunk.Path] = append(byPath[hunk.Path], hunk)
	}
	for path, all := range byPath {
		if err := errors.Join(readInto(v.Before, p.Before.FS, path), readInto(v.After, p.After.FS, path)); err != nil {
			return v, err
		}
		taken := slices.DeleteFunc(slices.Clone(all), func(h Hunk) bool { return !kept(h) })
		file, exists := v.After[path]
		if len(taken) == 0 {
			file, exists = v.Before[path]
		} else if len(taken) < len(all) {
			file.Data = splice(v.Before[path].Data, file.Data, taken)
		}
		if exists {
			v.Part[path] = file
		}
	}
	return v, nil
}

// readInto adds a file to files, unless there is none at that path.
func readInto(files skills.Files, from fs.FS, path string) error {
	info, err := fs.Stat(from, path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil
	} else if err != nil {
		return err
	}
	data, err := fs.ReadFile(from, path)
	files[path] = skills.File{Data: data, Executable: info.Mode()&0o100 != 0}
	return err
}

// splice returns before, with the lines of each hunk as after has them.
func splice(before, after []byte, hunks []Hunk) []byte {
	was, now := slices.Collect(strings.Lines(string(before))), slices.Collect(strings.Lines(string(after)))
	var lines []string
	next := 0
	for _, hunk := range hunks {
		lines = append(append(lines, was[next:hunk.old.start]...), now[hunk.new.start:hunk.new.end]...)
		next = hunk.old.end
	}
	return []byte(strings.Join(append(lines, was[next:]...), ""))
}
