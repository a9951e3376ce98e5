package bridge

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"amux/gitops/refusal"
	"amux/skills"
)

// A workingCopy is a folder with an expert's files, for the owner to edit.
type workingCopy struct {
	folder   string
	original skills.Files // what the edits in it were made to
}

// runEdit previews what the owner changes in a copy of an expert's files. If that
// is refused, the copy stays, and the next /edit of the expert reopens it.
func runEdit(ctx context.Context, c *call) error {
	ref, err := c.ref()
	if err != nil {
		return err
	}
	var work workingCopy
	err = c.router.editor.Changes().Edit(ctx, c.turn.Caller(), ref, func(current skills.Files) (skills.Files, error) {
		if work, err = openWorkingCopy(ctx, c, ref, current); err != nil {
			return nil, err
		}
		if err := c.chat.(Terminal).Edit(ctx, mainFiles(work.folder, current)); err != nil {
			return nil, err
		}
		return work.read()
	})
	if work.folder == "" {
		return err
	}
	if err == nil || refusal.Is(err, refusal.NoChange) {
		_ = os.RemoveAll(work.folder)
		return err
	}
	c.router.mu.Lock()
	defer c.router.mu.Unlock()
	c.router.keptEdits[ref] = work
	return refusal.Reword(err, refusal.From(err).Message+"\n"+
		c.Pick("Your edits are kept in %s, and /edit %s reopens them.", "你的修改保留在 %s，发送 /edit %s 可继续编辑。", work.folder, ref))
}

// openWorkingCopy returns a copy of current, with the edits that were kept from the last try. If those
// cannot be carried over, it says so and forgets them, but leaves their folder.
func openWorkingCopy(ctx context.Context, c *call, ref skills.Ref, current skills.Files) (workingCopy, error) {
	c.router.mu.Lock()
	kept := c.router.keptEdits[ref]
	delete(c.router.keptEdits, ref)
	c.router.mu.Unlock()
	if _, err := os.Stat(kept.folder); err != nil {
		return newWorkingCopy(ref, current, current)
	} else if reflect.DeepEqual(kept.original, current) {
		return kept, nil
	}
	edited, err := kept.read()
	if err == nil {
		edited, err = c.router.editor.Changes().Carry(ctx, kept.original, edited, current)
	}
	if err != nil {
		return workingCopy{}, refusal.Reword(err, c.Pick(
			"%s has changed since your edits, and they cannot be carried over. %v\nThey stay in %s. Send /edit %[1]s again to start from its files as they are now.",
			"%s 在你编辑之后已有变动，你的修改无法自动合并。%v\n修改仍保留在 %s。再次发送 /edit %[1]s 可从当前文件开始编辑。", ref, err, kept.folder))
	}
	work, err := newWorkingCopy(ref, current, edited)
	if err != nil {
		return kept, err
	}
	_ = os.RemoveAll(kept.folder)
	return work, nil
}

func newWorkingCopy(ref skills.Ref, original, files skills.Files) (workingCopy, error) {
	folder, err := os.MkdirTemp("", fmt.Sprintf("amux-%s-", ref.Name))
	if err == nil {
		err = files.Write(folder)
	}
	if err != nil {
		_ = os.RemoveAll(folder)
		return workingCopy{}, err
	}
	return workingCopy{folder, original}, nil
}

// read returns the files as they are now, less an editor's backup and swap files.
func (w workingCopy) read() (skills.Files, error) {
	files, err := skills.ReadUnits(os.DirFS(w.folder), w.original.Units()...)
	maps.DeleteFunc(files, func(name string, _ skills.File) bool {
		_, known := w.original[name]
		return !known && (strings.HasSuffix(name, "~") || strings.HasPrefix(path.Base(name), "."))
	})
	return files, err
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
