// Package frontmatter reads the YAML header of a SKILL.md or a subagent file as
// leniently as the agents that load such files do. Many real headers are not
// valid YAML, so a header that does not parse is read field by field.
package frontmatter

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"amux/skills/bom"
	"amux/skills/yamlfile"
)

// The reasons why a file has no front matter.
var (
	ErrMissing  = errors.New("there is no front matter")
	ErrLate     = errors.New("there is no front matter, because blank space comes before the first \"---\"")
	ErrCR       = errors.New("there is no front matter, because the lines end in CR alone, not in LF or CRLF")
	ErrUnclosed = errors.New("the front matter is never closed")
)

// A Document is a Markdown file with front matter.
type Document struct {
	// Body is every byte after the closing line. It is a slice of the input.
	Body []byte
	// Recovered is set if the front matter is not a valid YAML mapping.
	Recovered bool

	start, end int              // of the front matter in the input
	written    map[string]field // as splitFields cuts the text
	parsed     map[string]entry // as YAML reads it; nil if Recovered
}

// An entry is a field that was parsed as YAML.
type entry struct {
	line  int
	value *yaml.Node
}

// Parse splits a file into its front matter and its body.
func Parse(data []byte) (*Document, error) {
	text := bom.TrimBytes(data)
	opening, _, _ := bytes.Cut(text, []byte("\n"))
	if string(trimLine(opening)) != "---" {
		if trimmed := bytes.TrimSpace(text); bytes.HasPrefix(trimmed, []byte("---")) && text[0] != '-' {
			return nil, ErrLate
		}
		if bytes.HasPrefix(opening, []byte("---\r")) {
			return nil, ErrCR
		}
		return nil, ErrMissing
	}
	start := min(len(data)-len(text)+len(opening)+1, len(data))
	end := start
	for line := range bytes.Lines(data[start:]) {
		if rule := trimLine(line); len(rule) >= 3 && len(bytes.Trim(rule, "-")) == 0 {
			d := &Document{Body: data[end+len(line):], start: start, end: end}
			block := strings.ToValidUTF8(strings.ReplaceAll(string(data[start:end]), "\r\n", "\n"), "\uFFFD")
			plain := plainSeparators(block)
			if d.written = splitFields(plain); plain == block {
				d.parsed = parseMapping(block)
			}
			d.Recovered = d.parsed == nil
			return d, nil
		}
		end += len(line)
	}
	return nil, ErrUnclosed
}

func trimLine(line []byte) []byte { return bytes.TrimRight(line, " \t\r\n") }

// parseMapping returns nil unless text is a YAML mapping with no repeated key.
// It decodes to nodes, which never expands an alias.
func parseMapping(text string) map[string]entry {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil
	}
	entries := map[string]entry{}
	if len(document.Content) == 0 {
		return entries
	}
	if document.Content[0].Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		key, value := pair[0], pair[1]
		if _, repeated := entries[key.Value]; repeated {
			return nil
		}
		if value.Alias != nil {
			value = value.Alias
		}
		entries[key.Value] = entry{key.Line, value}
	}
	return entries
}

// node returns the value of key as a YAML node, or nil if it is not valid YAML.
func (d *Document) node(key string) *yaml.Node {
	if !d.Recovered {
		return d.parsed[key].value
	}
	if alone := parseMapping(d.written[key].text); len(alone) == 1 {
		return alone[key].value
	}
	return nil
}

// Line returns the line of the file on which key is, or 0 if it is absent.
func (d *Document) Line(key string) int {
	line := d.parsed[key].line
	if d.Recovered {
		line = d.written[key].line
	}
	if line == 0 {
		return 0
	}
	return line + 1 // the opening line
}

// Text returns the value of key, trimmed; it is empty for an absent key. What
// YAML would take for a number, a list or a mapping comes back as written. The
// result keeps no other part of the file in memory.
func (d *Document) Text(key string) string {
	node := d.node(key)
	field, isWritten := d.written[key]
	text := field.value()
	switch {
	case node == nil && !d.Recovered, node != nil && node.ShortTag() == "!!null":
		return ""
	case node != nil && node.Kind == yaml.ScalarNode:
		text = node.Value
	case node != nil && !isWritten:
		encoded, _ := yaml.Marshal(node) // what was just parsed can be encoded
		text = string(encoded)
	}
	return strings.Clone(strings.TrimSpace(text))
}

// List returns the value of key as a list. Text is split at commas and blanks,
// but not inside parentheses, as in "Read, Bash(git add:*)".
func (d *Document) List(key string) []string {
	if node := d.node(key); node != nil && node.Kind == yaml.SequenceNode {
		var items []string
		for _, item := range node.Content {
			if text := strings.TrimSpace(item.Value); item.Kind == yaml.ScalarNode && text != "" {
				items = append(items, text)
			}
		}
		return items
	}
	return splitList(d.Text(key))
}

// Decode fills into from the value of key, as far as that has the shape of into.
func (d *Document) Decode(key string, into any) {
	if node := d.node(key); node != nil {
		_ = node.Decode(into) // it goes on past each part of another shape
	}
}

var (
	// Web pages and word processors put a no-break space after a colon, and input methods a full-width one.
	oddSpace = regexp.MustCompile(`(?m)^([a-z][\w-]*):[^\P{Zs} ]\p{Zs}*`)
	// Only the two keys that every file has: in Chinese text, any line may begin with a word and this colon.
	wideColon = regexp.MustCompile(`(?m)^(name|description)：\p{Zs}*`)
)

// plainSeparators returns block with ": " after each key, where it has something that only looks like that.
func plainSeparators(block string) string {
	return wideColon.ReplaceAllString(oddSpace.ReplaceAllString(block, "$1: "), "$1: ")
}

// Rename returns the file with name as the value of its name field. A file
// with no such field, or with one that spans lines of broken YAML, comes back
// as it is. The body is never touched.
func Rename(data []byte, name string) []byte {
	d, err := Parse(data)
	if err != nil || d.Text("name") == "" {
		return data
	}
	start, end := d.start, d.end
	if d.Recovered { // edit the field's first line alone
		lines := bytes.SplitAfter(data, []byte("\n"))[:d.Line("name")]
		end = len(slices.Concat(lines...))
		start = end - len(lines[len(lines)-1])
	}
	file, err := yamlfile.Edit(data[start:end])
	if err != nil || file.Value("name") == nil {
		return data
	}
	file.Replace(file.Value("name"), name)
	edited, err := file.Bytes()
	if err != nil {
		return data
	}
	renamed := slices.Concat(data[:start], edited, data[end:])
	if after, err := Parse(renamed); err != nil || after.Text("name") != name || after.Text("description") != d.Text("description") {
		return data
	}
	return renamed
}
