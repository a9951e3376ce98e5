package bridge

import "amux/runtime/turn"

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
		return Event{Type: Notice, Text: l.Pick("A new preview of %s was dropped before it was shown. Ask for that change again if you still want it.",
			"%s 的一份新预览未显示即被丢弃。如仍需要，请重新提出该修改。", l.Target(p.Target))}
	}
	next := l.Pick(" Ask for that change again if you still want it.", "如仍需要，请重新提出该修改。")
	if p.Typed {
		next = l.Pick(" What you typed is kept, and /edit %s reopens it.", "你输入的内容仍然保留，发送 /edit %s 可继续编辑。", p.Target)
	}
	return Event{Type: Notice, Discarded: &turn.Discarded{Preview: p.Preview, Target: p.Target},
		Text: l.Pick("The earlier preview of %s is dropped, and was not published.", "%s 之前的预览已被丢弃，没有发布。", l.Target(p.Target)) + next}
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
