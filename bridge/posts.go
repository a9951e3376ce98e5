package bridge

import (
	"cmp"
	"slices"
	"strings"

	"amux/runtime/turn"
	"amux/skills"
)

// eventFor words a post, and reports whether it knows how. A new kind of post needs only a
// case here: every chat can show an Event of type Notice, with its Text and Footer.
func eventFor(l Language, p turn.Post) (Event, bool) {
	switch p := p.(type) {
	case turn.Chunk:
		return Event{Type: Chunk, Text: string(p)}, true
	case turn.Activity:
		return Event{Type: Working, Text: string(p)}, true
	case turn.Reply:
		return Event{Type: Reply, Text: string(p)}, true
	case turn.Failure:
		return errorEvent(l, p.Err), true
	case turn.Preview:
		return Event{Type: Preview, Preview: &p, Text: l.Preview(p), Footer: l.Pick(
			"Say \"publish\" to publish exactly this, say what else should change, or /discard it.",
			"回复“确认发布”即按此发布；也可以继续提出修改，或发送 /discard 放弃。")}, true
	case turn.Published:
		return publishedEvent(l, p), true
	case turn.Plan:
		return planEvent(l, p), true
	case turn.Progress:
		return Event{Type: Progress, Text: progressText(l, p)}, true
	case turn.Report:
		return Event{Type: Report, Report: &p, Text: reportText(l, p)}, true
	case turn.ImproveProgress:
		return Event{Type: Progress, Text: improveProgressText(l, p)}, true
	case turn.Improvement:
		return improvementEvent(l, p), true
	case turn.TestProgress:
		return Event{Type: Progress, Text: testProgressText(l, p)}, true
	case turn.TestReport:
		return testReportEvent(l, p), true
	case turn.Discarded:
		return Event{Type: Notice, Discarded: &p, Text: l.Pick("Discarded the preview of %s.", "已放弃 %s 的预览。", l.Target(p.Target))}, true
	case turn.Dropped:
		return droppedEvent(l, p), true
	case turn.KeptWorkspace:
		return Event{Type: Notice, Text: l.KeptWorkspace(p)}, true
	case turn.Conflict:
		return Event{Type: Notice, Text: conflictText(l, p)}, true
	case turn.Lacks:
		return Event{Type: Notice, Text: l.Lacks(p)}, true
	case turn.ServerProblem:
		return Event{Type: Notice, Text: serverProblemText(l, p)}, true
	case turn.Notice:
		words, ok := notices[p]
		return Event{Type: Notice, Text: words.in(l)}, ok
	}
	return Event{}, false
}

// Target names what a change is made to: an expert, or with the zero Ref the whole library.
func (l Language) Target(expert skills.Ref) string {
	return cmp.Or(expert.String(), l.Pick("the library", "专家库"))
}

// Preview words what goes above a preview's diff.
func (l Language) Preview(p turn.Preview) string {
	lines := []string{l.Pick("Preview: %s (%s). Not published yet.", "预览：%s（%s），尚未发布。", operationText(l, p), statText(l, p))}
	if p.Reason != "" {
		lines = append(lines, l.Pick("The agent's reason: %s", "Agent 给出的理由：%s", p.Reason))
	}
	return strings.Join(slices.Concat(lines, authorLines(l, p.Pulled), warningLines(l, p)), "\n")
}

func operationText(l Language, p turn.Preview) string {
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
		return l.Pick("edit %s", "修改 %s", p.Target)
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
	if p.Target.IsZero() {
		return Event{Type: Published, Published: &p, Text: l.Pick(
			"Published the pull as revision %s. A Session keeps the revision that it began with; /restart --refresh-profile loads this one.",
			"已发布拉取的内容，版本 %s。会话沿用开始时的版本，发送 /restart --refresh-profile 即可载入此版本。", p.Revision)}
	}
	next := l.Pick("Send /use %s to talk to it.", "发送 /use %s 开始使用。", p.Target)
	if p.Running {
		next = l.Pick("A Session keeps the revision that it began with; /restart --refresh-profile loads this one.",
			"会话沿用开始时的版本，发送 /restart --refresh-profile 即可载入此版本。")
	}
	e := Event{Type: Published, Published: &p, Preview: p.Unseen, Text: l.Pick("Published %s as revision %s. ", "已发布 %s，版本 %s。", p.Target, p.Revision) + next}
	if p.Operation == turn.Retire {
		e.Text = l.Pick("Retired %s in revision %s. It answers no member from now on. To bring it back, send /restore %[1]s %[3]s",
			"已停用 %s，版本 %s。此后它不再回答成员。如需找回，请发送 /restore %[1]s %[3]s", p.Target, p.Revision, p.Revision.Short())
	}
	if p.Unseen != nil {
		e.Text = strings.Join(append([]string{e.Text}, warningLines(l, *p.Unseen)...), "\n")
		e.Footer = l.Pick("It was changed in place, as authoring.in_place allows. To undo that, send /restore %s %s",
			"按 authoring.in_place 的配置，此修改已直接生效。如需撤销，请发送 /restore %s %s", p.Target, p.Unseen.Base.Short())
	}
	return e
}
