package bridge

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/skills"
)

// runEdit previews what the owner changes in a copy of an expert's files.
func runEdit(ctx context.Context, c *call) error {
	ref, err := c.ref()
	if err != nil {
		return err
	}
	var kept approval.Kept
	err = c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) (err error) {
		kept, err = owner.Edit(ctx, ref, func(folder string, files skills.Files) error {
			return c.chat.(Terminal).Edit(ctx, mainFiles(folder, files))
		})
		return err
	})
	switch {
	case err == nil || kept.Folder == "":
		return err
	case kept.SetAside:
		return refusal.Reword(err, c.Pick(
			"%s has changed since your edits, and they cannot be carried over. %v\nThey stay in %s. Send /edit %[1]s again to start from its files as they are now.",
			"%s 在你编辑之后已有变动，你的修改无法自动合并。%v\n修改仍保留在 %s。再次发送 /edit %[1]s 可从当前文件开始编辑。", ref, err, kept.Folder))
	}
	return refusal.Reword(err, refusal.From(err).Message+"\n"+
		c.Pick("Your edits are kept in %s, and /edit %s reopens them.", "你的修改保留在 %s，发送 /edit %s 可继续编辑。", kept.Folder, ref))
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
