package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v3"

	"amux/skills/bom"
)

// An Edit gives one key of config.yaml a value.
type Edit struct {
	// Path leads to the key. In a list, a step is an index, or NewItem.
	Path []string
	// Value is anything that YAML can encode. Nil removes the key.
	Value any
}

// NewItem is the step that adds an item to a list.
const NewItem = "-"

// Save makes the edits in the home's config.yaml, and keeps its other keys and its
// comments. The file is replaced whole, with mode 0600, and only by one that loads.
func Save(home string, edits ...Edit) error {
	file := Path(home)
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if data, err = edited(data, edits); err == nil {
		err = replace(file, data)
	}
	if err != nil {
		return fmt.Errorf("%s was left as it is, since the change to it failed: %w", Path(home), err)
	}
	return nil
}

func replace(file string, data []byte) error {
	pending, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	config := defaults()
	if err := decode(data, &config); err != nil {
		return err
	}
	if err := errors.Join(config.validate(), config.Bots.validate(pending.Name())); err != nil {
		return err
	}
	if _, err := pending.Write(data); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

func edited(data []byte, edits []Edit) ([]byte, error) {
	// The parser takes a CRLF in a comment for two lines.
	data = bytes.ReplaceAll(bom.TrimBytes(data), []byte("\r\n"), []byte("\n"))
	var (
		document yaml.Node
		out      bytes.Buffer
	)
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Tag == "!!null" { // it holds comments at most, which the parser drops
		for line := range bytes.Lines(data) {
			if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
				fmt.Fprintf(&out, "%s\n", line)
			}
		}
		document = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{}}}
		edits = append([]Edit{{[]string{"format"}, format}}, edits...)
	}
	var current Config
	_ = decodeAsWritten(data, &current) // replace reports what the edits leave wrong
	expanded := expand(&current, "")
	for _, edit := range edits {
		if err := edit.unexpanded(expanded).apply(document.Content[0], edit.Path); err != nil {
			return nil, err
		}
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&document), encoder.Close())
	return out.Bytes(), err
}

// unexpanded returns e with its text as the file must have it.
func (e Edit) unexpanded(current *expander) Edit {
	steps := []string{e.Path[0]}
	for _, step := range e.Path[1:] {
		if _, err := strconv.Atoi(step); err == nil {
			steps = append(steps, "["+step+"]")
		} else {
			steps = append(steps, "."+step)
		}
	}
	path := strings.Join(steps, "")
	switch value := e.Value.(type) {
	case string:
		e.Value = current.unexpanded(path, value)
	case []string:
		written := make([]string, len(value))
		for i, item := range value {
			written[i] = current.unexpanded(fmt.Sprintf("%s[%d]", path, i), item)
		}
		e.Value = written
	}
	return e
}

// apply follows what is left of the path from node, and makes what is missing on the way.
func (e Edit) apply(node *yaml.Node, path []string) error {
	if node.Anchor != "" || node.Kind == yaml.AliasNode {
		return fmt.Errorf("line %d shares its value through a YAML anchor; write the value out, or edit the file by hand", node.Line)
	}
	if len(path) == 0 {
		return set(node, e.Value)
	}
	if len(node.Content) == 0 { // missing, null or empty
		if e.Value == nil {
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
		return e.apply(node.Content[i], path[1:])
	}
	for i := 0; i < len(node.Content); i += 2 {
		if node.Content[i].Value != path[0] {
			continue
		} else if len(path) > 1 || e.Value != nil {
			return e.apply(node.Content[i+1], path[1:])
		}
		node.Content = slices.Delete(node.Content, i, i+2)
		return nil
	}
	if e.Value == nil {
		return nil
	}
	value := &yaml.Node{}
	node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: path[0]}, value)
	return e.apply(value, path[1:])
}

// set keeps the comments around node. A list of words stays on its key's line.
func set(node *yaml.Node, value any) error {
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
