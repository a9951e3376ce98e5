package bridge

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"amux/runtime/agent"
	"amux/runtime/state"
	"amux/runtime/team"
	"amux/runtime/turn"
)

// A Messenger posts outside any turn, in the chats of one bot or one terminal.
type Messenger interface {
	// Prefix begins the Key of each of its conversations, and of no other.
	Prefix() string
	// Conversation returns the Chat of the conversation that has this Key.
	Conversation(key string) Chat
	// Owners returns each owner's private Chat, by their ID as a Sender.
	Owners() map[string]Chat
}

// Notify tells m's owners of new suggestions, and each sender what became of theirs, until
// ctx ends. It shows only events of type Notice.
func (r *Router) Notify(ctx context.Context, m Messenger) {
	r.runtime.Suggestions.Deliver(ctx, team.Courier{
		Prefix:     m.Prefix(),
		TellOwners: func(ctx context.Context, news []team.Suggestion) error { return r.tellOwners(ctx, m, news) },
		TellSender: func(ctx context.Context, one team.Suggestion) error {
			language, known := detect(one.Text + " " + one.Question)
			if !known {
				language = r.LanguageOf(turn.Sender{ID: one.From}, "")
			}
			return renderer{chat: m.Conversation(one.Conversation), Language: language}.notice(ctx, outcomeText(language, one))
		},
	})
}

// tellOwners fails only if it reaches none of them, so that nobody is told twice.
func (r *Router) tellOwners(ctx context.Context, m Messenger, news []team.Suggestion) error {
	owners := m.Owners()
	var errs []error
	for id, chat := range owners {
		language := r.LanguageOf(turn.Sender{ID: id}, "")
		if err := (renderer{chat: chat, Language: language}).notice(ctx, newsText(language, news)); err != nil {
			errs = append(errs, err)
		}
	}
	if len(errs) < len(owners) {
		return nil
	}
	return cmp.Or(errors.Join(errs...), errors.New("no owner is known"))
}

func newsText(l Language, news []team.Suggestion) string {
	const most = 10
	paragraphs := []string{l.Pick("New suggestions: %d.", "收到 %d 条新建议。", len(news))}
	for _, one := range news[:min(most, len(news))] {
		if len(one.Labels) > 0 { // a notice may appear on a locked screen, or be relayed by a program
			paragraphs = append(paragraphs, l.Pick("%d. Confidential.", "%d. 保密内容。", one.Number))
			continue
		}
		one.Text = oneLine(one.Text)
		paragraphs = append(paragraphs, l.Suggestion(one))
	}
	next := l.Pick("/suggestions lists all that are open. ", "发送 /suggestions 查看全部待处理的建议。") + takeOrDismiss.in(l)
	return strings.Join(append(paragraphs, next), "\n\n")
}

// outcomeText quotes nothing but the sender's own words, and the owner's reason.
func outcomeText(l Language, one team.Suggestion) string {
	lines := []string{l.Pick("An owner has closed suggestion %d without a change.",
		"所有者已关闭第 %d 条建议，没有做修改。", one.Number)}
	if one.Status == state.SuggestionPublished {
		lines[0] = l.Pick("Suggestion %d has led to a change, which is now published. New Sessions get it. Thank you.",
			"第 %d 条建议带来的修改已经发布，新会话即可用上。谢谢！", one.Number)
	}
	if len(one.Labels) == 0 {
		lines = append(lines, agent.Quote(oneLine(one.Text)))
	}
	if one.Reason != "" {
		lines = append(lines, l.Pick("Reason: %s", "原因：%s", one.Reason))
	}
	return strings.Join(lines, "\n")
}
