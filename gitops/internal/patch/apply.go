package patch

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"amux/gitops/refusal"
)

// An entry is one path while a patch is being applied.
type entry struct {
	old, now *File
	added    []bool // by line of now: the patch wrote it. nil if it wrote none
	named    bool   // by an earlier part
	fixes    fixes
}

// A tree is the files that a patch has named so far.
type tree struct {
	read    func(path string) (*File, error)
	entries map[string]*entry
	reread  int
}

// Apply works out what the patch does, whole or not at all. It calls read at
// most once for each of Paths, and for nothing else; read gives nil, nil for a
// path that is no file. Errors are refusals, or read's own.
func (p *Patch) Apply(read func(path string) (*File, error)) (*Result, error) {
	t := &tree{read: read, entries: map[string]*entry{}}
	for parts := p.parts; len(parts) > 0; {
		var err error
		if parts, err = t.applyFirst(parts); err != nil {
			return nil, err
		}
	}
	return t.result()
}

func (t *tree) entry(path string) (*entry, error) {
	if e, ok := t.entries[path]; ok {
		return e, nil
	}
	file, err := t.read(path)
	if err != nil {
		return nil, err
	}
	if file != nil && (bytes.IndexByte(file.Data, 0) >= 0 || !utf8.Valid(file.Data)) {
		return nil, refuse(refusal.BinaryPatch,
			"%s is not UTF-8 text, so a patch cannot change, rename or delete it. Leave it out.", clip(path))
	}
	t.entries[path] = &entry{old: file, now: file}
	return t.entries[path], nil
}

// applyFirst applies the first of parts, and returns those that remain.
func (t *tree) applyFirst(parts []part) ([]part, error) {
	p, rest := parts[0], parts[1:]
	from, err := t.entry(p.from)
	if err != nil {
		return nil, err
	}
	to, err := t.entry(p.to)
	if err != nil {
		return nil, err
	}
	to.fixes.add(p.fixes...)
	to.fixes.addIf(from.named || to.named, fixNamedTwice)
	file, err := p.source(from, to)
	if err != nil {
		return nil, err
	}
	if from.named {
		if t.reread += len(file.Data); t.reread > maxReread {
			return nil, refuse(refusal.TooLarge,
				"%s is named too many times for its size. Put all its hunks under one header.", clip(p.from))
		}
	}

	added := from.added
	if len(p.hunks) > 0 {
		content := newText(file.Data)
		for len(rest) > 0 && p.absorb(rest[0], content) {
			rest = rest[1:]
		}
		if file.Data, added, err = edit(content, added, p.hunks, &to.fixes); err != nil {
			return nil, err
		}
	}
	if p.mode != "" {
		file.Executable = p.mode == executableMode
	}
	from.now, from.added, from.named, to.named = nil, nil, true, true
	switch {
	case !p.deletes:
		to.now, to.added = &file, added
	case len(file.Data) > 0:
		return nil, p.refuse("the header deletes the file, but lines would be left in it, beginning with:\n%sTo delete it, "+
			"send a hunk with every line of it after a \"-\".", newText(file.Data).excerpt(0, 0))
	}
	return rest, nil
}

// source returns the file that p starts from.
func (p *part) source(from, to *entry) (File, error) {
	fromNothing := len(p.hunks) == 1 && p.hunks[0].numbered && p.hunks[0].start.old == 0 && p.from == p.to && !p.deletes
	switch {
	case p.creates && to.now != nil:
		return File{}, p.refuse("the header creates the file, but it exists. " +
			"Read it, and send hunks that change it, with its path after both \"--- a/\" and \"+++ b/\".")
	case p.creates:
		return File{}, nil
	case from.now == nil && fromNothing:
		to.fixes.add(fixCreated)
		return File{}, nil
	case from.now == nil:
		return File{}, badPatch("%s (patch line %d): there is no such file. "+
			"Give its whole path from the root of the Pack, or create it with \"--- /dev/null\".", clip(p.from), p.line)
	case from != to && to.now != nil:
		return File{}, p.refuse("it exists, so %s cannot be renamed to it. Delete it first, or choose another name.", clip(p.from))
	}
	return *from.now, nil
}

// absorb merges next into p if next's "---" and "+++" lines are really the end of p's last
// hunk. They are if the file has the line that the "---" line would remove.
func (p *part) absorb(next part, file *text) bool {
	if !next.mayBeContent {
		return false
	}
	last := p.hunks[len(p.hunks)-1]
	n := len(last.lines)
	last.lines = last.lines[:next.hunks[0].line-last.line-1] // all hunks share one array of lines
	last.followed = true
	if !file.has(last.lines[n][1:]) {
		return false
	}
	p.hunks = slices.Concat(p.hunks[:len(p.hunks)-1], []hunk{last}, next.hunks)
	for i := range p.hunks {
		p.hunks[i].path, p.hunks[i].number = p.to, i+1
	}
	return true
}

func (t *tree) result() (*Result, error) {
	r := &Result{}
	var files []string
	for _, path := range slices.Sorted(maps.Keys(t.entries)) {
		e := t.entries[path]
		if e.now != nil {
			files = append(files, path)
		}
		for _, fix := range e.fixes {
			r.Repairs = append(r.Repairs, Repair{path, string(fix)})
		}
		if !same(e.old, e.now) {
			r.Changes = append(r.Changes, Change{Path: path, Old: e.old, New: e.now, Added: e.addedLines()})
		}
	}
	if err := checkFolders(files); err != nil {
		return nil, err
	}
	r.Exact = exact(r.Changes)
	return r, nil
}

// checkFolders refuses sorted paths of which one lies below another.
func checkFolders(files []string) error {
	for _, file := range files {
		if i, _ := slices.BinarySearch(files, file+"/"); i < len(files) && strings.HasPrefix(files[i], file+"/") {
			return badPatch("%s cannot be both a file and the folder of %s. "+
				"Delete it, or choose another name.", clip(file), clip(files[i]))
		}
	}
	return nil
}

func same(a, b *File) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Executable == b.Executable && bytes.Equal(a.Data, b.Data)
}

func (e *entry) addedLines() []Line {
	if e.added == nil {
		return nil
	}
	var lines []Line
	number := 0
	for line := range strings.Lines(string(e.now.Data)) {
		if number++; e.added[number-1] {
			lines = append(lines, Line{number, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")})
		}
	}
	return lines
}

// exact writes changes as a patch for git. Each file gets one hunk that
// replaces all of it. Git anchors such a hunk at both ends, so it compares
// once, searches nowhere, and refuses if the file is not the one that was read.
func exact(changes []Change) []byte {
	var out bytes.Buffer
	for _, c := range changes {
		from, to := quote("a/"+c.Path), quote("b/"+c.Path)
		fmt.Fprintf(&out, "%s%s %s\n", gitPrefix, from, to)
		var before, after []byte
		switch {
		case c.Old == nil:
			from, after = devNull, c.New.Data
			fmt.Fprintf(&out, "%s %s\n", createdMode, c.New.mode())
		case c.New == nil:
			to, before = devNull, c.Old.Data
			fmt.Fprintf(&out, "%s %s\n", deletedMode, c.Old.mode())
		default:
			before, after = c.Old.Data, c.New.Data
			if c.Old.Executable != c.New.Executable {
				fmt.Fprintf(&out, "%s %s\n%s %s\n", oldMode, c.Old.mode(), newMode, c.New.mode())
			}
		}
		if !bytes.Equal(before, after) {
			fmt.Fprintf(&out, "--- %s\n+++ %s\n@@ -%s +%s @@\n", from, to, wholeRange(before), wholeRange(after))
			writeLines(&out, '-', before)
			writeLines(&out, '+', after)
		}
	}
	return out.Bytes()
}

func (f *File) mode() string {
	if f.Executable {
		return executableMode
	}
	return regularMode
}

func wholeRange(data []byte) string {
	if len(data) == 0 {
		return "0,0"
	}
	return fmt.Sprintf("1,%d", bytes.Count(data[:len(data)-1], []byte("\n"))+1)
}

func writeLines(out *bytes.Buffer, op byte, data []byte) {
	for line := range bytes.Lines(data) {
		out.WriteByte(op)
		out.Write(line)
		if line[len(line)-1] != '\n' {
			out.WriteString("\n" + noNewline + "\n")
		}
	}
}

// quote writes a name in git's C quoting, which knows no \x or \u.
func quote(name string) string {
	var out strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&out, `\%03o`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return `"` + out.String() + `"`
}
