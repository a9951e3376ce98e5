package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"amux/skills/bom"
)

// An Editor changes values in a YAML mapping. Each edit is made to the parsed tree, and where
// it is simple also to the text, so that the one can be checked against the other.
type Editor struct {
	// RefuseAnchors makes Set fail if its path meets an anchor or an alias, since other values may change too.
	RefuseAnchors bool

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

// Edit reads a document whose root is a mapping.
func Edit(data []byte) (*Editor, error) {
	e := &Editor{source: string(data)}
	if err := yaml.Unmarshal(data, &e.document); err != nil {
		return nil, err
	}
	if len(e.document.Content) == 0 || e.document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("the YAML is not a mapping")
	}
	e.root = e.document.Content[0]
	return e, nil
}

// Value returns the value of a top-level key, or nil if it is absent or null.
func (e *Editor) Value(key string) *yaml.Node {
	if at := valueIndex(e.root, key); at >= 0 && e.root.Content[at].ShortTag() != "!!null" {
		return e.root.Content[at]
	}
	return nil
}

// valueIndex returns where the value of key is in the Content of a mapping, or -1.
func valueIndex(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i + 1
		}
	}
	return -1
}

// Replace changes the text of a scalar of the file.
func (e *Editor) Replace(scalar *yaml.Node, text string) {
	e.replaced = append(e.replaced, replacement{scalar.Line, scalar.Column, scalar.Value, text})
	scalar.Value, scalar.Tag = text, "!!str"
}

// NewItem is the step of a path that adds an item to a list.
const NewItem = "-"

// Set gives the key at path a value, or removes the key if value is nil. In a list, a step is an
// index or NewItem. What is missing on the way is made, and a new key goes at the end.
func (e *Editor) Set(value any, path ...string) error {
	before := len(e.root.Content)
	if err := e.set(e.root, path, value); err != nil || len(e.root.Content) <= before {
		return err
	}
	pair, err := yaml.Marshal(&yaml.Node{Kind: yaml.MappingNode, Content: e.root.Content[before:]})
	e.appended = append(e.appended, pair...)
	return err
}

// set follows what is left of the path from node.
func (e *Editor) set(node *yaml.Node, path []string, value any) error {
	if e.RefuseAnchors && (node.Anchor != "" || node.Kind == yaml.AliasNode) {
		return fmt.Errorf("line %d shares its value through a YAML anchor; write the value out, or edit the file by hand", node.Line)
	}
	if len(path) == 0 {
		return overwrite(node, value)
	}
	if len(node.Content) == 0 { // missing, null or empty
		if value == nil {
			return nil
		}
		if node.Kind, node.Tag, node.Value, node.Style = yaml.MappingNode, "", "", 0; path[0] == NewItem {
			node.Kind = yaml.SequenceNode
		}
		node.HeadComment, node.LineComment = node.HeadComment+node.LineComment, "" // a block has no line of its own
	}
	if node.Kind == yaml.SequenceNode {
		i, err := strconv.Atoi(path[0])
		if path[0] == NewItem {
			i, node.Content = len(node.Content), append(node.Content, &yaml.Node{})
		} else if err != nil || i >= len(node.Content) {
			return errors.New("it has changed meanwhile; try again")
		}
		return e.set(node.Content[i], path[1:], value)
	}
	at := valueIndex(node, path[0])
	switch {
	case at < 0 && value == nil:
		return nil
	case at < 0:
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: path[0]}, &yaml.Node{})
		at = len(node.Content) - 1
	case len(path) == 1 && value == nil:
		node.Content = slices.Delete(node.Content, at-1, at+1)
		return nil
	}
	return e.set(node.Content[at], path[1:], value)
}

// overwrite keeps the comments around node. A list of words stays on its key's line.
func overwrite(node *yaml.Node, value any) error {
	was := *node
	*node = yaml.Node{}
	err := node.Encode(value)
	for _, list := range append([]*yaml.Node{node}, node.Content...) {
		if list.Kind == yaml.SequenceNode {
			list.Style = yaml.FlowStyle
		}
	}
	node.HeadComment, node.LineComment, node.FootComment = was.HeadComment, was.LineComment, was.FootComment
	return err
}

// Bytes returns the edited file with the rest of its text as it was: comments, blank lines, quotes
// and line ends. If editing the text does not give what was asked for, it returns Reformatted.
func (e *Editor) Bytes() ([]byte, error) {
	text := e.editedText()
	if reread, err := Edit(text); err == nil && equal(reread.root, e.root) {
		return text, nil
	}
	return e.Reformatted()
}

// Reformatted returns the edited file with its comments, in the encoder's layout.
func (e *Editor) Reformatted() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&e.document), encoder.Close())
	return out.Bytes(), err
}

func (e *Editor) editedText() []byte {
	source := bom.Trim(e.source)
	lines := strings.SplitAfter(source, "\n")
	// From right to left, so that an edit moves no column that is still needed.
	slices.SortFunc(e.replaced, func(a, b replacement) int { return cmp.Compare(b.column, a.column) })
	for _, r := range e.replaced {
		if r.line <= len(lines) {
			line := []rune(lines[r.line-1])
			at := min(r.column-1, len(line))
			lines[r.line-1] = string(line[:at]) + strings.Replace(string(line[at:]), r.old, r.new, 1)
		}
	}
	text := strings.Join(lines, "")
	if appended := string(e.appended); appended != "" {
		if !strings.HasSuffix(text, "\n") {
			appended = "\n" + appended
		}
		if strings.Contains(text, "\r\n") {
			appended = strings.ReplaceAll(appended, "\n", "\r\n")
		}
		text += appended
	}
	if len(source) < len(e.source) {
		text = bom.Mark + text
	}
	return []byte(text)
}

func equal(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && a.ShortTag() == b.ShortTag() && slices.EqualFunc(a.Content, b.Content, equal)
}
