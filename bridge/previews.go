package bridge

import (
	"cmp"
	"slices"
	"strings"

	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// DiffHeadings returns what stands over a preview's short diff, and over the whole one that follows it.
func (l Language) DiffHeadings(p turn.Preview) (since, whole string) {
	whole = l.Pick("The whole change, which is what would be published:", "完整改动（即将发布的内容）：")
	if p.SinceShown != "" {
		return l.Pick("What differs from the last preview:", "与上一份预览的差异："), whole
	}
	return l.Pick("What differs from %s:", "与 %s 的差异：", p.Source), whole
}

func droppedEvent(l Language, p turn.Dropped) Event {
	if p.Unseen {
		return Event{Text: l.Pick("A new preview of %s was dropped before it was shown. Ask for that change again if you still want it.",
			"%s 的一份新预览未显示即被丢弃。如仍需要，请重新提出该修改。", l.Target(p.Target))}
	}
	next := l.Pick(" Ask for that change again if you still want it.", "如仍需要，请重新提出该修改。")
	if p.Typed {
		next = l.Pick(" What you typed is kept, and /edit %s reopens it.",
			"你输入的内容仍然保留，发送 /edit %s 可继续编辑。", cmp.Or(p.Target.String(), "skills/NAME"))
	}
	return Event{Text: l.Pick("The earlier preview of %s is dropped, and was not published.",
		"%s 之前的预览已被丢弃，没有发布。", l.Target(p.Target)) + next}
}

func conflictText(l Language, c turn.Conflict) string {
	text := l.Pick("Nothing was published: the library has changed since that preview. Here it is afresh, to confirm again. ",
		"没有发布：该预览生成后，专家库已有变动。以下是重新生成的预览，请再次确认。")
	if c.SameDiff {
		text += l.Pick("Its diff is the same.", "其 diff 与之前相同。")
	} else {
		text += l.Pick("Its diff differs, so read it again.", "其 diff 与之前不同，请重新阅读。")
	}
	if c.AnyCommit {
		text += "\n" + l.Pick("To be asked again only when this expert is affected, set authoring.conflicts to expert in config.yaml.",
			"如只想在该专家受影响时才再次确认，请在 config.yaml 中将 authoring.conflicts 设为 expert。")
	}
	return text
}

// originOperationText words a preview that has an Origin. Its diff may be empty, so this has to describe the whole change.
func originOperationText(l Language, p turn.Preview) string {
	switch p.Operation {
	case turn.OriginUpdate:
		return l.Pick("update %s from %s", "更新 %s，来源为 %s", p.Target, p.Origin)
	case turn.Upstream:
		return l.Pick("merge into %s the changes of %s", "向 %s 合并 %s 的更新", p.Merged, p.Origin)
	case turn.Repoint:
		return l.Pick("repoint %s to %s", "让 %s 改为跟随 %s", p.Target, p.Origin)
	case turn.Detach:
		return l.Pick("detach %s from %s", "让 %s 不再跟随 %s", p.Target, p.Origin)
	default:
		return l.Pick("have %s follow %s", "让 %s 跟随 %s", p.Target, p.Origin)
	}
}

func pullText(l Language, p turn.Pulled) string {
	if p.Commits == 1 {
		return l.Pick("pull 1 commit from %s", "从 %s 拉取 1 个提交", p.From)
	}
	return l.Pick("pull %d commits from %s", "从 %[2]s 拉取 %[1]d 个提交", p.Commits, p.From)
}

// authorLines name the authors of a pull, and are none for any other preview.
func authorLines(l Language, p turn.Pulled) []string {
	const named = 50
	if len(p.Authors) == 0 {
		return nil
	}
	line := l.Pick("Authors, as the commits name them: %s",
		"提交中所写的作者：%s", strings.Join(p.Authors[:min(named, len(p.Authors))], ", "))
	if more := len(p.Authors) - named; more > 0 {
		line += l.Pick(" and %d more", "，另有 %d 位", more)
	}
	return []string{line}
}

// Warnings words a preview's warnings. Many that differ only in their path share a line,
// so that they do not bury the others.
func (l Language) Warnings(p turn.Preview) (lines []string) {
	const few, named = 3, 10
	paths := map[skills.Warning][]string{}
	var kinds []skills.Warning
	for _, warning := range p.Warnings {
		kind := skills.Warning{Code: warning.Code, Message: warning.Message}
		if paths[kind] == nil {
			kinds = append(kinds, kind)
		}
		paths[kind] = append(paths[kind], warning.Path)
	}
	for _, kind := range kinds {
		places := paths[kind]
		if len(places) > named {
			places = []string{l.Pick("%s and %d more", "%s 及另外 %d 处", strings.Join(places[:named], ", "), len(places)-named)}
		} else if len(places) > few {
			places = []string{strings.Join(places, ", ")}
		}
		for _, kind.Path = range places {
			lines = append(lines, l.Warning(kind))
		}
	}
	return lines
}

// Target names what a change is made to: an expert, or with the zero Ref the whole library.
func (l Language) Target(expert skills.Ref) string {
	return cmp.Or(expert.String(), l.Pick("the library", "专家库"))
}

// expertsOf lists the experts that a preview changes.
func expertsOf(p turn.Preview) string {
	return cmp.Or(experts.Also(p.Experts).String(), p.Target.String())
}

// Changed names, for a title, what a preview changes.
func (l Language) Changed(p turn.Preview) string {
	if len(p.Experts) > 1 {
		return l.Pick("%d experts", "%d 位专家", len(p.Experts))
	}
	return cmp.Or(experts.Also(p.Experts).String(), l.Target(p.Target))
}

// Preview words what goes above a preview's diff.
func (l Language) Preview(p turn.Preview) string {
	title := l.Pick("Preview: %s (%s). Not published yet.", "预览：%s（%s），尚未发布。", l.Operation(p), statText(l, p))
	return strings.Join(slices.Concat([]string{title}, l.Notes(p), l.Warnings(p)), "\n")
}

// Notes words what there is to know of a preview besides its diff and its warnings.
func (l Language) Notes(p turn.Preview) (lines []string) {
	if p.LeftOut > 0 {
		lines = append(lines, l.Pick("It is the last preview without %d of its hunks. What is left is numbered afresh.",
			"已从上一份预览中去掉 %d 处改动，其余已重新编号。", p.LeftOut))
	}
	if p.KeysHidden {
		lines = append(lines, l.Pick("Others can read this chat, so the diff has <key> where the files have a key.",
			"其他人也能看到这里，因此 diff 中的密钥显示为 <key>，文件本身不变。"))
	}
	if p.Reason != "" {
		lines = append(lines, l.Pick("The agent's reason: %s", "Agent 给出的理由：%s", p.Reason))
	}
	return append(lines, authorLines(l, p.Pulled)...)
}

// Operation says in a few words what a preview does.
func (l Language) Operation(p turn.Preview) string {
	switch {
	case p.Operation == turn.Pull:
		return pullText(l, p.Pulled)
	case p.Origin != "":
		return originOperationText(l, p)
	case !p.Source.IsZero():
		return l.Pick("fork %s as %s", "从 %s 派生 %s", p.Source, p.Target)
	case p.Operation == turn.Create:
		return l.Pick("create %s", "新建 %s", p.Target)
	case p.Operation == turn.Rename:
		return l.Pick("rename %s to %s", "将 %s 改名为 %s", p.RenamedFrom, p.Target)
	case p.Operation == turn.Retire:
		return l.Pick("retire %s", "停用 %s", p.Target)
	case p.Operation == turn.Revert:
		return l.Pick("restore an earlier revision of %s", "将 %s 恢复到之前的版本", p.Target)
	default:
		return l.Pick("edit %s", "修改 %s", cmp.Or(expertsOf(p), l.Target(p.Target)))
	}
}

func statText(l Language, p turn.Preview) string {
	switch stat := p.Stat; stat.Files {
	case 0:
		return l.Pick("no file changes", "没有文件变动")
	case 1:
		return l.Pick("1 file, +%d -%d", "1 个文件，+%d -%d", stat.Added, stat.Removed)
	default:
		return l.Pick("%d files, +%d -%d", "%d 个文件，+%d -%d", stat.Files, stat.Added, stat.Removed)
	}
}

func publishedEvent(l Language, p turn.Published) Event {
	switch {
	case !p.Target.IsZero():
	case p.Operation == turn.Upstream:
		return Event{Text: l.Pick("Published the merge as revision %s.", "已发布合并的内容，版本 %s。", p.Revision)}
	case p.Operation != turn.Pull:
		return Event{Text: l.Pick("Published the edit as revision %s.", "已发布修改，版本 %s。", p.Revision)}
	default:
		return Event{Text: l.Pick(
			"Published the pull as revision %s. A Session keeps the revision that it began with; /restart --refresh-profile loads this one.",
			"已发布拉取的内容，版本 %s。会话沿用开始时的版本，发送 /restart --refresh-profile 即可载入此版本。", p.Revision)}
	}
	next := l.Pick("Send /use %s to talk to it.", "发送 /use %s 开始使用。", p.Target)
	if p.Running {
		next = l.Pick("A Session keeps the revision that it began with; /restart --refresh-profile loads this one.",
			"会话沿用开始时的版本，发送 /restart --refresh-profile 即可载入此版本。")
	}
	changed := append(experts.Also{p.Target}, p.Also...)
	e := Event{Text: l.Pick("Published %s as revision %s. ", "已发布 %s，版本 %s。", changed, p.Revision) + next}
	if p.Operation == turn.Retire {
		e.Text = l.Pick("Retired %s in revision %s. It answers no member from now on. To bring it back, send /restore %[1]s %[3]s",
			"已停用 %s，版本 %s。此后它不再回答成员。如需找回，请发送 /restore %[1]s %[3]s",
			p.Target, p.Revision, p.Revision.Short())
	}
	if p.Unseen != nil {
		e.Text = strings.Join(append([]string{e.Text}, l.Warnings(*p.Unseen)...), "\n")
		e.Footer = l.Pick("It was changed in place, as authoring.in_place allows. To undo that, send /restore %s %s",
			"按 authoring.in_place 的配置，此修改已直接生效。如需撤销，请发送 /restore %s %s", p.Target, p.Unseen.Base.Short())
	}
	return e
}
