package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"amux/skills/bom"
	"amux/skills/yamlfile"
)

// An Edit gives one key of config.yaml a value.
type Edit struct {
	// Path leads to the key. In a list, a step is an index, or NewItem.
	Path []string
	// Value is anything that YAML can encode. Nil removes the key.
	Value any
}

// Unescaped is a Value whose ${NAME} stands for that variable. In a plain string it is only text.
type Unescaped string

// NewItem is the step that adds an item to a list.
const NewItem = yamlfile.NewItem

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
	root, err := yamlfile.Parse(data)
	if err != nil {
		return nil, err
	}
	var comments []byte
	if root == nil || root.Tag == "!!null" { // it holds comments at most, which the parser drops
		for line := range bytes.Lines(data) {
			if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
				comments = fmt.Appendf(comments, "%s\n", line)
			}
		}
		data = fmt.Appendf(nil, "format: %d\n", format)
	}
	editor, err := yamlfile.Edit(data)
	if err != nil {
		return nil, err
	}
	editor.RefuseAnchors = true
	var current Config
	_ = decodeAsWritten(data, &current) // replace reports what the edits leave wrong
	expanded := expand(&current, "")
	for _, edit := range edits {
		if err := editor.Set(edit.unexpanded(expanded).Value, edit.Path...); err != nil {
			return nil, err
		}
	}
	data, err = editor.Reformatted()
	return append(comments, data...), err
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
