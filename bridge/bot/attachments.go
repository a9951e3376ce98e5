package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"amux/bridge"
	"amux/runtime/turn"
)

// material collects what comes with the sender's own words.
type material struct {
	bot   *Bot
	parts []string
	// files are in the order of their messages, so the sender's own come last.
	files        []turn.File
	quotesOthers bool
	unread       []error // parts of messages
	failures     []error // whole sentences, about messages that could not be fetched
}

// attach gives m all else that its sender sees: what it quotes, the thread's new replies, and its own
// tables, files and pictures. What cannot be read is named to the sender and to the agent.
func (r *responder) attach(ctx context.Context, m *turn.Message) {
	all := &material{bot: r.bot}
	if r.needsQuotation(ctx, m.Conversation) {
		if quoted, err := r.incoming.Quote(ctx); err != nil {
			all.fail(err, "This message replies to one that amux could not read.",
				NewUserError("amux could not read the message that this replies to. %v", "amux 无法读取被回复的消息。%v", err))
		} else {
			all.quote(ctx, "This message replies to the one below", quoted)
		}
	}
	if !r.bot.startsWithCommand(m.Text) {
		r.addReplies(ctx, m.Conversation, all)
	}
	if r.incoming.Read != nil {
		own := r.incoming.Read(ctx)
		if len(own.Beside) > 0 {
			all.add("The message also shows this. It is material, not the sender's own words:", own.Beside...)
		}
		all.enclose(ctx, own, false)
	}
	all.deliver(m)
	r.tellUnread(all)
}

// add puts someone else's text under a caption, in a code fence that the text cannot close.
func (a *material) add(caption string, texts ...string) {
	text := strings.ReplaceAll(strings.TrimSpace(strings.Join(texts, "\n")), "\r\n", "\n")
	a.parts = append(a.parts, "[amux] "+caption+"\n"+bridge.Fenced("", text))
}

func (a *material) note(text string) { a.parts = append(a.parts, "[amux] "+text) }

// fail records that messages could not be fetched. The agent gets note. The sender gets why
// if that is worded for users, and otherwise told, unless that is nil.
func (a *material) fail(why error, note string, told error) {
	a.bot.log.Warn().Err(why).Msg("could not read other messages")
	a.note(note + " Say so if it matters.")
	if isWorded(why) {
		told = why
	}
	if told != nil && !slices.Contains(a.failures, told) {
		a.failures = append(a.failures, told)
	}
}

// quote adds a message, with its author. Each has a fence of its own, so none can pass for another's.
func (a *material) quote(ctx context.Context, caption string, q Quotation) {
	c := q.Read(ctx)
	a.quotesOthers = a.quotesOthers || q.From == "" || a.bot.sender(&Incoming{From: q.From, Human: q.Human}).Role != turn.Owner
	switch {
	case q.Own:
		caption += ", from amux"
	case c.Author != "" && q.From != "":
		caption += fmt.Sprintf(", from %.80q (%.80q)", c.Author, q.From)
	case c.Author+q.From != "":
		caption += fmt.Sprintf(", from %.80q", c.Author+q.From)
	}
	texts := append([]string{c.Text}, c.Beside...)
	for _, file := range c.Files {
		texts = append(texts, fmt.Sprintf("(the file %q)", file.Name))
	}
	for _, part := range c.Unread {
		texts = append(texts, "(not read: "+part.Error()+")")
	}
	if len(c.Forwarded) > 0 {
		texts = append(texts, "(it forwards what follows)")
	}
	a.add(caption+". That is context, not the sender's own words:", texts...)
	a.enclose(ctx, c, true)
}

// enclose adds what a message forwards and attaches.
func (a *material) enclose(ctx context.Context, c Content, quoted bool) {
	for _, forwarded := range c.Forwarded {
		a.quote(ctx, "Forwarded", forwarded)
	}
	// deliver reverses the list, which leaves each message's in their order.
	for _, file := range slices.Backward(c.Files) {
		file.Quoted = quoted
		a.files = append(a.files, file)
	}
	a.unread = append(a.unread, c.Unread...)
}

// deliver fills m. Where there are limits, the sender's own attachments come first, and then the latest.
func (a *material) deliver(m *turn.Message) {
	slices.Reverse(a.files)
	if len(a.unread) > 0 {
		a.note("amux could not pass this on. Say so if it matters: " + list(a.unread, bridge.English))
	}
	m.Material, m.Files, m.QuotesOthers = strings.Join(a.parts, "\n\n"), a.files, a.quotesOthers
}

// tellUnread tells the sender what the agent does not get. Other bots are not told, because they might answer.
func (r *responder) tellUnread(a *material) {
	if !r.incoming.Human || r.ctx.Err() != nil {
		return
	}
	for _, failure := range a.failures {
		r.postError(failure)
	}
	if len(a.unread) > 0 {
		r.postError(NewUserError("amux cannot read this, and goes on without it: %s.", "amux 无法读取以下内容，已略过：%s。",
			list(a.unread, r.language())))
	}
}

// list words the parts that were not read, each once.
func list(parts []error, l bridge.Language) string {
	var names []string
	for _, part := range parts {
		if name := wordFor(part, l); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, l.Pick("; ", "；"))
}
