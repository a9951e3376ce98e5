package builtin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"amux/skills/shorten"
)

const (
	pageBytes     = 32 << 10
	maxMatchBytes = 300     // shown of a matching line
	maxLineBytes  = 1 << 20 // a search leaves a file at a longer line
)

const placeSchema = `
	"path": {"type": "string", "description": "Relative to the workspace or to the Skill, or an attachment's full path."},
	"skill": {"type": "string", "description": "A Skill's name, to look in its folder and not in the workspace."},
	"offset": {"type": "integer", "description": "Where to go on, as the previous page says."}`

func (f files) tools() []tool {
	return []tool{
		newTool("load_skill", "Load the instructions of one of your Skills. read_file, with skill, gives the files that they mention.",
			`{"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}`, f.loadSkill),
		newTool("list_files", "List a folder of the workspace or of a Skill. Folders end in a slash.",
			`{"type": "object", "properties": {`+placeSchema+`,
			"recursive": {"type": "boolean", "description": "Also list all that is below."}}}`, f.list),
		newTool("read_file", "Read a text file of the workspace or of a Skill. A long one comes in pages.",
			`{"type": "object", "required": ["path"], "properties": {`+placeSchema+`}}`, f.read),
		newTool("search_files", "Find the lines that match a pattern, in the workspace or in a Skill, as path:line: text.",
			`{"type": "object", "required": ["pattern"], "properties": {`+placeSchema+`,
			"pattern": {"type": "string", "description": "An RE2 regular expression; (?i) ignores case."},
			"glob": {"type": "string", "description": "Only files whose name matches, such as *.go."}}}`, f.search),
		f.diffTool(),
	}
}

type skillInput struct {
	Name string `json:"name"`
}

func (f files) loadSkill(ctx context.Context, in skillInput) (string, error) {
	if in.Name == "" {
		return "", errors.New("name is missing; give a Skill's name from your instructions")
	}
	return f.read(ctx, readInput{place: place{Skill: in.Name, Path: "SKILL.md"}})
}

type readInput struct {
	place
	Offset int64 `json:"offset"`
}

func (f files) read(_ context.Context, in readInput) (string, error) {
	t, name, err := f.open(in.place)
	if err != nil {
		return "", err
	}
	defer t.Close()
	file, err := t.openFile(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, max(in.Offset, 0), pageBytes+1))
	switch {
	case err != nil:
		return "", err
	case isBinary(data):
		return "", fmt.Errorf("%s is not a text file", name)
	}
	return textPage(data, max(in.Offset, 0), "read_file on "+name), nil
}

// textPage cuts what was read at offset to a page, and says which call gives the next.
func textPage(data []byte, offset int64, call string) string {
	if len(data) <= pageBytes {
		return string(data)
	}
	end := bytes.LastIndexByte(data[:pageBytes], '\n') + 1
	if end == 0 { // one line fills the page
		for end = pageBytes; end > pageBytes-utf8.UTFMax && !utf8.RuneStart(data[end]); {
			end--
		}
	}
	return fmt.Sprintf("%s\n(There is more: call %s with offset %d.)", data[:end], call, offset+int64(end))
}

func isBinary(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 }

type listInput struct {
	place
	Offset    int  `json:"offset"`
	Recursive bool `json:"recursive"`
}

func (f files) list(ctx context.Context, in listInput) (string, error) {
	return f.gather(ctx, in.place, in.Offset, func(_ tree, name string, entry fs.DirEntry, p *page) error {
		if !entry.IsDir() {
			return p.add(name)
		}
		if err := p.add(name + "/"); err != nil || in.Recursive {
			return err
		}
		return fs.SkipDir
	})
}

type searchInput struct {
	place
	Offset  int    `json:"offset"`
	Pattern string `json:"pattern"`
	Glob    string `json:"glob"`
}

func (f files) search(ctx context.Context, in searchInput) (string, error) {
	pattern, err := regexp.Compile(in.Pattern)
	if err != nil {
		return "", err
	}
	glob := path.Base(cmp.Or(in.Glob, "*")) // models like to write **/*.go
	return f.gather(ctx, in.place, in.Offset, func(t tree, name string, entry fs.DirEntry, p *page) error {
		if wanted, err := path.Match(glob, entry.Name()); err != nil || !wanted || !entry.Type().IsRegular() {
			return err
		}
		file, err := t.openFile(name)
		if err != nil {
			return p.add(name + ": (cannot be read)")
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		lines.Buffer(nil, maxLineBytes)
		for number := 1; err == nil && lines.Scan() && !isBinary(lines.Bytes()); number++ {
			if err = ctx.Err(); err == nil && pattern.Match(lines.Bytes()) {
				err = p.add(fmt.Sprintf("%s:%d: %s", name, number, shorten.Bytes(lines.Text(), maxMatchBytes, "…")))
			}
		}
		return err
	})
}

// gather walks a place until visit has filled a page.
func (f files) gather(ctx context.Context, at place, offset int, visit func(tree, string, fs.DirEntry, *page) error) (string, error) {
	t, start, err := f.open(at)
	if err != nil {
		return "", err
	}
	defer t.Close()
	p := page{offset: offset}
	err = t.walk(start, func(name string, entry fs.DirEntry) error {
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("it took too long; give a narrower path: %w", err)
		}
		return visit(t, name, entry, &p)
	})
	return cmp.Or(p.text.String(), "(nothing found)"), err
}

// A page holds the lines from offset on, as many as fit.
type page struct {
	offset, seen int
	text         strings.Builder
}

// add returns fs.SkipAll once the page is full.
func (p *page) add(line string) error {
	if p.text.Len()+len(line) > pageBytes {
		fmt.Fprintf(&p.text, "(There is more: call again with offset %d.)", p.seen)
		return fs.SkipAll
	}
	if p.seen++; p.seen > p.offset {
		p.text.WriteString(line + "\n")
	}
	return nil
}
