package hub

import (
	"context"

	"amux/runtime/consent"
	"amux/runtime/turn"
)

// Ask is Answer, for a command that has text for the agent. The agent gets that in place
// of the message's own, and it confirms and requests nothing.
func (t *Turn) Ask(ctx context.Context, text string) error {
	t.text = text
	return t.Answer(ctx)
}

// CarryMembersText lowers the turn for text that a member wrote. It keeps the grant, gets
// only a member's access, and confirms nothing under any rule. Call it before anything else.
func (t *Turn) CarryMembersText() {
	t.caller.MembersText = true
	t.begin(consent.Binding{})
}

// begin opens the turn in the conversation's Session, with its message bound like this.
func (t *Turn) begin(binding consent.Binding) {
	s := t.conversation.session
	t.job.binding = binding
	t.describeSession()
	s.approval.BeginTurn(t.caller.Turn, binding)
}

// describeSession tells the turn's Caller what its Session runs.
func (t *Turn) describeSession() {
	s := t.conversation.session
	t.caller.Session, t.caller.Expert, t.caller.Chosen = s.ID, t.version().Expert, turn.Version{}
	if s.Chosen {
		t.caller.Chosen = versionOf(s.Session)
	}
}
