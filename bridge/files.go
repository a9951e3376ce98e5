package bridge

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/bom"
)

// runApply previews a patch from a file on this machine.
func runApply(ctx context.Context, c *call) error {
	if err := c.turn.Caller().Authorize(); err != nil {
		return err
	}
	ref, err := c.ref()
	if err != nil {
		return err
	}
	patch, err := ReadPatch(typedPath(c.arguments[1]))
	if err != nil {
		return err
	}
	return c.router.editor.Changes().Apply(ctx, c.turn.Caller(), ref, patch)
}

// typedPath reads a path as a shell would: it removes quotes, unescapes spaces, and expands a leading tilde.
func typedPath(typed string) string {
	typed = strings.ReplaceAll(strings.Trim(typed, `"'`), `\ `, " ")
	if rest, ok := strings.CutPrefix(typed, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return typed
}

// ReadPatch reads a patch file that is UTF-8, or has a byte order mark to say what it is.
func ReadPatch(name string) (string, error) {
	// Twice the size limit of a patch, so that a longer file is still refused as too large.
	const maxRead = 8 << 20
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return "", refusal.New(refusal.NotFound, "There is no file %s. Give the path of a unified diff, such as git diff writes.", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(bom.NewReader(file), maxRead))
	return string(text), err
}

// runEdit previews what the owner changes in a copy of an expert's files. If that
// is refused, the copy stays, and the next /edit of the expert reopens it.
func runEdit(ctx context.Context, c *call) error {
	ref, err := c.ref()
	if err != nil {
		return err
	}
	var folder string
	err = c.router.editor.Changes().Edit(ctx, c.turn.Caller(), ref, func(before skills.Files) (skills.Files, error) {
		if folder, err = c.router.workingCopy(ref, before); err != nil {
			return nil, err
		}
		if err := c.chat.(Terminal).Edit(ctx, mainFiles(folder, before)); err != nil {
			return nil, err
		}
		after, err := skills.ReadUnits(os.DirFS(folder), before.Units()...)
		maps.DeleteFunc(after, func(name string, _ skills.File) bool {
			_, known := before[name]
			return !known && (strings.HasSuffix(name, "~") || strings.HasPrefix(path.Base(name), ".")) // an editor's backup or swap file
		})
		return after, err
	})
	if folder == "" {
		return err
	}
	if err == nil || refusal.Is(err, refusal.NoChange) {
		_ = os.RemoveAll(folder)
		return err
	}
	c.router.mu.Lock()
	defer c.router.mu.Unlock()
	c.router.keptEdits[ref] = folder
	kept := *refusal.From(err)
	kept.Message += "\n" + c.Pick("Your edits are kept in %s, and /edit %s reopens them.", "你的修改保留在 %s，发送 /edit %s 可继续编辑。", folder, ref)
	return &kept
}

func (r *Router) workingCopy(ref skills.Ref, files skills.Files) (string, error) {
	r.mu.Lock()
	folder := r.keptEdits[ref]
	delete(r.keptEdits, ref)
	r.mu.Unlock()
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	folder, err := os.MkdirTemp("", fmt.Sprintf("amux-%s-", ref.Name))
	if err != nil {
		return "", err
	}
	return folder, files.Write(folder)
}

// mainFiles lists what an editor is opened on: the instructions, then profile.yaml, then each SKILL.md.
func mainFiles(folder string, files skills.Files) []string {
	var instructions, rest []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		unit, _ := skills.UnitOf(name)
		_, inProfile := unit.Profile()
		switch {
		case name == string(unit)+"/profile.yaml", name == string(unit)+"/SKILL.md":
			rest = append(rest, filepath.Join(folder, name))
		case inProfile && skills.IsText(files[name].Data):
			instructions = append(instructions, filepath.Join(folder, name))
		}
	}
	return append(instructions, rest...)
}
