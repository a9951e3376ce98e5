// Package yamledit changes values in a YAML mapping and leaves the rest of its
// text alone: comments, blank lines, quotes and line ends.
package yamledit

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"amux/skills/bom"
)

// A File is a YAML mapping under edit. Each edit is made both to the text and
// to the parsed tree, so that the one can be checked against the other.
type File struct {
	source   string
	document yaml.Node
	root     *yaml.Node
	replaced []replacement
	appended []byte
}

type replacement struct {
	line, column int
	old, new     string
}

// Parse reads a document whose root is a mapping.
func Parse(data []byte) (*File, error) {
	f := &File{source: string(data)}
	if err := yaml.Unmarshal(data, &f.document); err != nil {
		return nil, err
	}
	if len(f.document.Content) == 0 || f.document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("the YAML is not a mapping")
	}
	f.root = f.document.Content[0]
	return f, nil
}

// Value returns the value of a top-level key, or nil if it is absent or null.
func (f *File) Value(key string) *yaml.Node {
	if at := f.find(key); at >= 0 && f.root.Content[at].ShortTag() != "!!null" {
		return f.root.Content[at]
	}
	return nil
}

func (f *File) find(key string) int {
	for i := 0; i < len(f.root.Content); i += 2 {
		if f.root.Content[i].Value == key {
			return i + 1
		}
	}
	return -1
}

// Replace changes the text of a scalar of the file.
func (f *File) Replace(scalar *yaml.Node, text string) {
	f.replaced = append(f.replaced, replacement{scalar.Line, scalar.Column, scalar.Value, text})
	scalar.Value, scalar.Tag = text, "!!str"
}

// Set gives a top-level key a value. A new key goes at the end.
func (f *File) Set(key string, value any) error {
	var pair yaml.Node
	if err := pair.Encode(map[string]any{key: value}); err != nil {
		return err
	}
	pair.Content[1].Style |= yaml.FlowStyle
	if at := f.find(key); at >= 0 {
		f.root.Content[at] = pair.Content[1]
		return nil
	}
	f.root.Content = append(f.root.Content, pair.Content...)
	line, err := yaml.Marshal(&pair)
	f.appended = append(f.appended, line...)
	return err
}

// Bytes returns the edited file. Where editing the text does not give what was
// asked for, as with a new key in a flow mapping, it encodes the tree instead,
// which keeps comments but not the layout.
func (f *File) Bytes() ([]byte, error) {
	text := f.editedText()
	if reread, err := Parse(text); err == nil && equal(reread.root, f.root) {
		return text, nil
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&f.document), encoder.Close())
	return out.Bytes(), err
}

func (f *File) editedText() []byte {
	source := bom.Trim(f.source)
	lines := strings.SplitAfter(source, "\n")
	// From right to left, so that an edit moves no column that is still needed.
	slices.SortFunc(f.replaced, func(a, b replacement) int { return cmp.Compare(b.column, a.column) })
	for _, r := range f.replaced {
		if r.line <= len(lines) {
			line := []rune(lines[r.line-1])
			at := min(r.column-1, len(line))
			lines[r.line-1] = string(line[:at]) + strings.Replace(string(line[at:]), r.old, r.new, 1)
		}
	}
	text := strings.Join(lines, "")
	if appended := string(f.appended); appended != "" {
		if !strings.HasSuffix(text, "\n") {
			appended = "\n" + appended
		}
		if strings.Contains(text, "\r\n") {
			appended = strings.ReplaceAll(appended, "\n", "\r\n")
		}
		text += appended
	}
	if len(source) < len(f.source) {
		text = bom.Mark + text
	}
	return []byte(text)
}

func equal(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && a.ShortTag() == b.ShortTag() && slices.EqualFunc(a.Content, b.Content, equal)
}
