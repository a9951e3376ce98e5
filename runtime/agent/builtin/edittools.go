package builtin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"amux/gitops/guarded"
)

const maxEditBytes = 16 << 20

func (f files) editTools() []tool {
	const pathSchema = `"path": {"type": "string", "description": "Relative to the workspace."}`
	return []tool{
		newTool("edit_file", "Replace one piece of text in a file of the workspace.",
			`{"type": "object", "required": ["path", "old", "new"], "properties": {`+pathSchema+`,
			"old": {"type": "string", "description": "The exact text, which must occur once."}, "new": {"type": "string"}}}`, f.edit),
		newTool("write_file", "Create a file in the workspace, with its folders, or replace all of one.",
			`{"type": "object", "required": ["path", "content"], "properties": {`+pathSchema+`, "content": {"type": "string"}}}`, f.write),
	}
}

// The texts are pointers, so that a forgotten one erases nothing.
type (
	writeInput struct {
		Path    string  `json:"path"`
		Content *string `json:"content"`
	}
	editInput struct {
		Path string  `json:"path"`
		Old  string  `json:"old"`
		New  *string `json:"new"`
	}
)

func (f files) write(_ context.Context, in writeInput) (string, error) {
	if in.Content == nil {
		return "", errors.New("content is missing; give the whole text of the file")
	}
	t, name, err := f.openToWrite(in.Path)
	if err != nil {
		return "", err
	}
	defer t.Close()
	return "Wrote " + name + ".", t.replace(name, *in.Content)
}

func (f files) edit(_ context.Context, in editInput) (string, error) {
	if in.Old == "" || in.New == nil {
		return "", errors.New("old or new is missing; give both, or use write_file for a whole file")
	}
	t, name, err := f.openToWrite(in.Path)
	if err != nil {
		return "", err
	}
	defer t.Close()
	text, err := t.readText(name)
	if err != nil {
		return "", err
	}
	before, after := in.Old, *in.New
	if strings.Contains(text, "\r\n") && strings.Count(text, "\r\n") == strings.Count(text, "\n") { // models write LF
		withCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		before, after = withCRLF.Replace(before), withCRLF.Replace(after)
	}
	switch first := strings.Index(text, before); {
	case first < 0:
		return "", fmt.Errorf("%s does not contain old; read the file, and copy the text exactly", name)
	case first != strings.LastIndex(text, before):
		return "", fmt.Errorf("%s contains old more than once; include more of the text around it", name)
	}
	return "Edited " + name + ".", t.replace(name, strings.Replace(text, before, after, 1))
}

// openToWrite is open for a path in the workspace that need not exist yet, and is in no .git.
func (f files) openToWrite(path string) (tree, string, error) {
	t, _, err := f.open(place{})
	if err != nil {
		return tree{}, "", err
	}
	existing, rest := filepath.Clean(path), ""
	if !filepath.IsAbs(existing) {
		existing = filepath.Join(t.Name(), existing)
	}
	for _, err := os.Lstat(existing); errors.Is(err, fs.ErrNotExist); _, err = os.Lstat(existing) {
		existing, rest = filepath.Dir(existing), filepath.Join(filepath.Base(existing), rest)
	}
	name, ok := t.resolve(existing)
	name = filepath.Join(name, rest)
	if t.hides(path) || ok && t.hides(name) {
		return tree{}, "", errors.Join(errKeptBack(path), t.Close())
	}
	// A hook, or a file in a .git, can make git run anything.
	if !ok || guarded.Open(t.Name(), false, guarded.UserHooks()...).Protects(filepath.Join(t.Name(), name)) {
		return tree{}, "", errors.Join(fmt.Errorf("you may not write %q; give a path in the workspace, outside its .git and git's hooks",
			path), t.Close())
	}
	return t, name, nil
}

func (t tree) readText(name string) (string, error) {
	file, err := t.openFile(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxEditBytes+1))
	if err == nil && (len(data) > maxEditBytes || isBinary(data)) {
		err = fmt.Errorf("%s is not a text file of at most %d MiB", name, maxEditBytes>>20)
	}
	return string(data), err
}

// replace renames a new file into place, so a failure leaves the old text, and
// a hard link to a file outside is not written through. It keeps the mode.
func (t tree) replace(name, text string) error {
	old, _ := t.Lstat(name) // nil for a new file
	if old != nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; give a file's path", name)
	}
	if err := t.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(name), ".amux-"+rand.Text())
	err := t.WriteFile(temporary, []byte(text), 0o666)
	if err == nil && old != nil {
		err = t.Chmod(temporary, old.Mode().Perm())
	}
	if err == nil {
		err = t.Rename(temporary, name)
	}
	if err != nil {
		_ = t.Remove(temporary) // it may never have been made
	}
	return err
}
