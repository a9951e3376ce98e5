package bridge

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/eval"
	"amux/runtime/experts"
	"amux/skills"
	"amux/skills/bom"
)

func changeCommands() commandGroup {
	return commandGroup{wording{"Change an expert", "修改专家"}, []command{
		{
			name: "/publish", run: asOwner((*approval.Call).PublishShown),
			help: wording{"publish the preview that was last shown", "发布最近一次显示的预览"},
		},
		{
			name: "/discard", run: asOwner((*approval.Call).Discard),
			help: wording{"give up that preview", "放弃该预览"},
		},
		{
			name: "/drop", arguments: []string{"HUNKS"}, run: onHunks((*approval.Call).Drop),
			help: wording{"preview that change without some hunks, by number or path", "从预览中去掉几处改动，可写编号或路径"},
		},
		{
			name: "/keep", arguments: []string{"HUNKS"}, run: onHunks((*approval.Call).Keep),
			help: wording{"preview only those hunks", "只保留预览中的这几处改动"},
		},
		{
			name: "/improve", arguments: []string{"REF"}, needsExpert: true, run: onExpert(runImprove),
			help: wording{"look for an edit that passes more of an expert's saved tests", "寻找能通过更多已保存测试的修改"},
		},
		{
			name: "/edit", arguments: []string{"REF"}, terminalOnly: true, run: runEdit,
			help: wording{"change or create an expert, or change skills/NAME, in $EDITOR", "用 $EDITOR 修改或新建专家，或修改 skills/NAME"},
		},
		{
			name: "/apply", arguments: []string{"REF", "FILE"}, terminalOnly: true, run: runApply,
			help: wording{"preview a patch of your own", "预览你自己写的补丁"},
		},
		{
			name: "/copy", arguments: []string{"REF", "NEW"}, needsExpert: true, run: toNewName(change.Copy),
			help: wording{"preview a copy of an expert, named NEW", "预览复制一位专家，新名字为 NEW"},
		},
		{
			name: "/rename", arguments: []string{"REF", "NEW"}, needsExpert: true, run: toNewName(change.Rename),
			help: wording{"preview a new name; its settings and history follow it", "预览为专家改名，设置和历史随之保留"},
		},
		{
			name: "/retire", arguments: []string{"REF"}, needsExpert: true, run: previews(change.Retire),
			help: wording{"preview removing an expert; /restore brings it back", "预览停用专家，之后可用 /restore 找回"},
		},
	}}
}

// onHunks is the run function of a command that chooses among the shown preview's hunks.
func onHunks(choose func(*approval.Call, context.Context, string) error) runFunc {
	return func(ctx context.Context, c *call) error {
		return c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) error {
			return choose(owner, ctx, c.arguments[0])
		})
	}
}

// toNewName is the run function of a command that previews giving an expert, or its copy, the name NEW.
func toNewName(writer func(from, to skills.Ref) change.Writer) runFunc {
	return onExpert(func(ctx context.Context, c *call, ref skills.Ref) error {
		name, err := parseNewName(c.arguments[1])
		if err != nil {
			return err
		}
		return c.turn.Preview(ctx, writer(ref, name))
	})
}

// parseNewName reads the argument NEW. If that is not valid, the error suggests a name that is.
func parseNewName(typed string) (skills.Ref, error) {
	name, err := experts.ParseLocal(plainSlashes.Replace(typed))
	if err == nil {
		return name, nil
	}
	words := strings.FieldsFunc(strings.TrimPrefix(strings.ToLower(typed), "local/"), func(r rune) bool {
		_, invalid := skills.ParseName(string(r))
		return invalid != nil
	})
	if near, invalid := skills.ParseName(strings.Join(words, "-")); invalid == nil {
		return name, refusal.New(refusal.InvalidRequest, "%s. Did you mean %s?", err, near.Local())
	}
	return name, refusal.New(refusal.InvalidRequest, "%s.", err)
}

func runImprove(ctx context.Context, c *call, ref skills.Ref) error {
	return c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) error {
		_, err := c.router.runtime.Evaluator.Improve(ctx, owner, eval.ImproveOptions{Expert: ref})
		return err
	})
}

// runEdit previews what the owner changes in a copy of an expert's or a Skill's files.
func runEdit(ctx context.Context, c *call) error {
	item, err := c.item(ctx, false)
	if err != nil {
		return err
	}
	var kept approval.Kept
	err = c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) (err error) {
		kept, err = owner.Edit(ctx, item, func(folder string, files skills.Files) error {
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
			"%s 在你编辑之后已有变动，你的修改无法自动合并。%v\n修改仍保留在 %s。再次发送 /edit %[1]s 可从当前文件开始编辑。",
			item, err, kept.Folder))
	}
	return refusal.Reword(err, refusal.From(err).Message+"\n"+
		c.Pick("Your edits are kept in %s, and /edit %s reopens them.",
			"你的修改保留在 %s，发送 /edit %s 可继续编辑。", kept.Folder, item))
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

// runApply previews a patch from a file on this machine.
func runApply(ctx context.Context, c *call) error {
	if err := c.turn.Caller().Authorize(); err != nil {
		return err
	}
	ref, err := c.ref(ctx)
	if err != nil {
		return err
	}
	patch, err := ReadPatch(typedPath(c.arguments[1]))
	if err != nil {
		return err
	}
	return c.turn.Preview(ctx, change.Apply(ref, patch))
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
