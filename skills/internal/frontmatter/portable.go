package frontmatter

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Keys returns the keys of the front matter, in their order.
func (d *Document) Keys() []string {
	keys := slices.Collect(maps.Keys(d.parsed))
	if d.Recovered {
		keys = slices.Collect(maps.Keys(d.written))
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(d.Line(a)-d.Line(b), cmp.Compare(a, b)) })
	return keys
}

// Portable returns the file with front matter that a strict reader accepts, and reads as [Parse] does. It has this
// name, and none of the keys to drop. A file that is so already comes back as it is. The body is never touched.
func Portable(data []byte, name string, drop []string) ([]byte, error) {
	d, err := Parse(data)
	if err != nil {
		return nil, err
	}
	if len(drop) == 0 && d.isPlain(data) && d.Text("name") == name {
		return data, nil
	}
	var header bytes.Buffer
	add := func(key string, value any) error {
		field, err := yaml.Marshal(map[string]any{key: value})
		header.Write(field)
		return err
	}
	if err := cmp.Or(add("name", name), add("description", d.Text("description"))); err != nil {
		return nil, err
	}
	for _, key := range d.Keys() {
		// A merge key could bring back a key that was dropped.
		if key == "name" || key == "description" || key == "<<" || slices.Contains(drop, key) {
			continue
		}
		if err := add(key, d.standalone(key)); err != nil {
			return nil, err
		}
	}
	return slices.Concat([]byte("---\n"), header.Bytes(), []byte("---\n"), d.Body), nil
}

// standalone returns the value of key in a form that is valid YAML without the other fields.
func (d *Document) standalone(key string) any {
	node := d.node(key)
	var expanded any
	switch {
	case node == nil || node.Decode(&expanded) != nil:
		return d.Text(key)
	case hasAlias(node):
		return expanded
	}
	return node
}

func hasAlias(node *yaml.Node) bool {
	return node.Alias != nil || slices.ContainsFunc(node.Content, hasAlias)
}

// isPlain reports whether readers cannot disagree on the front matter: it is valid YAML between two exact rules,
// each key begins a line, nothing else looks like a key, and the name and the description are text.
func (d *Document) isPlain(data []byte) bool {
	isRule := func(line []byte) bool { return string(bytes.TrimRight(line, "\r\n")) == "---" }
	isText := func(key string) bool { return d.node(key) != nil && d.node(key).ShortTag() == "!!str" }
	return !d.Recovered && isRule(data[:d.start]) && isRule(data[d.end:len(data)-len(d.Body)]) &&
		utf8.Valid(data[:d.end]) && isText("name") && isText("description") &&
		maps.EqualFunc(d.parsed, d.written, func(e entry, f field) bool { return e.line == f.line })
}
