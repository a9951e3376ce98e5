package hub

import (
	"context"
	"strings"

	"amux/gitops"
	"amux/runtime/agent"
	"amux/runtime/internal/launch"
	"amux/runtime/state"
	"amux/runtime/turn"
)

// Answer has the Session's agent answer the message. A confirmation of a preview
// that the agent knows nothing of is amux's own to carry out.
func (t *Turn) Answer(ctx context.Context) error {
	h, s := t.hub, t.conversation.session
	if err := t.claim(ctx); err != nil {
		return err
	}
	if h.options.Editor.Confirming(s.ID, t.job.binding) {
		return h.options.Editor.PublishShown(ctx, t.caller)
	}
	expert, err := h.sessions.frozen(ctx, s)
	if err != nil {
		return err
	}
	terms, err := t.settle(ctx, expert)
	if err != nil {
		return err
	}
	if err := t.tellOfLibrary(ctx, expert); err != nil {
		return err
	}

	process, err := h.agents.take(ctx, s.ID, func() { t.post(ctx, turn.Waiting) })
	if err != nil {
		return err
	}
	defer func() { h.agents.give(s.ID, process) }()
	if process != nil && !process.Serves(terms) {
		_ = process.Close() // it is replaced however it ends
		process = nil
	}
	if process == nil {
		order := launch.Order{Terms: terms, Expert: expert, Session: s.ID, Resume: s.AgentSession}
		if process, err = h.starter.Start(ctx, order); err != nil {
			return err
		}
		if s.AgentSession != "" && !process.Resumed() {
			t.post(ctx, turn.ConversationLost)
		}
	}
	err = t.update(ctx, func(s *state.Session) { s.Revision, s.AgentSession = expert.Revision, process.ID() })
	if err != nil {
		return err
	}
	return t.prompt(ctx, process)
}

func (t *Turn) settle(ctx context.Context, expert *gitops.Snapshot) (launch.Terms, error) {
	return t.hub.starter.Settle(ctx, t.caller, expert, launch.Wish{Worker: t.caller.Conversation.Worker, Session: t.caller.Session})
}

func (t *Turn) prompt(ctx context.Context, process *launch.Agent) error {
	reply, err := process.Prompt(ctx, t.caller, t.promptText(), func(u agent.Update) {
		if u.Tool != "" {
			t.post(ctx, turn.Activity(u.Tool))
		} else {
			t.post(ctx, turn.Chunk(u.Text))
		}
	})
	switch {
	case strings.TrimSpace(reply) != "":
		t.post(ctx, turn.Reply(reply))
	case err == nil:
		t.post(ctx, turn.EmptyReply)
	}
	if err == nil && t.caller.Sender.Role == turn.Owner && !process.ReachedTools() {
		t.tellOnce(ctx, turn.ToolsUnreachable)
	}
	return err
}

// promptText is the message, after whatever amux has to tell the agent.
func (t *Turn) promptText() string {
	notes := []string{"This message is not from an owner, so experts cannot be read or changed in this turn."}
	if t.caller.Sender.Role == turn.Owner {
		notes = t.hub.options.Editor.News(t.caller.Session)
	}
	var text strings.Builder
	for _, note := range notes {
		text.WriteString("[amux] " + note + "\n\n")
	}
	if material := t.job.message.Material; material != "" {
		text.WriteString(material + "\n\n")
	}
	return text.String() + t.job.message.Text
}

// tellOfLibrary says, once each, that main is invalid and that the expert has been revised.
func (t *Turn) tellOfLibrary(ctx context.Context, running *gitops.Snapshot) error {
	s := t.conversation.session
	if t.hub.options.Library.Valid(ctx) != nil {
		t.tellOnce(ctx, turn.LastKnownGood)
	} else {
		delete(s.told, turn.LastKnownGood)
	}
	digest := t.newer(ctx, running)
	if digest == "" || digest == s.ToldOf {
		return nil
	}
	t.post(ctx, turn.NewerRevision)
	return t.update(ctx, func(s *state.Session) { s.ToldOf = digest })
}

func (t *Turn) tellOnce(ctx context.Context, notice turn.Notice) {
	if told := t.conversation.session.told; !told[notice] {
		told[notice] = true
		t.post(ctx, notice)
	}
}

func (t *Turn) post(ctx context.Context, p turn.Post) { t.job.outlet.tell(ctx, p) }
