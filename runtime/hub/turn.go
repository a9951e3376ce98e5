package hub

import (
	"cmp"
	"context"
	"regexp"

	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/state"
	"amux/runtime/turn"
)

// A Turn gives one message the use of its Session. It is valid until its Handler returns.
type Turn struct {
	hub          *Hub
	conversation *conversation
	job          *job
	caller       turn.Caller
	text         string // for the agent, in place of the message's own
}

// Caller is the turn's authority, for calls that the Handler makes itself.
func (t *Turn) Caller() turn.Caller { return t.caller }

// Version is the expert that answers the turn's sender.
func (t *Turn) Version() turn.Version { return t.version() }

func (t *Turn) fromOwner() bool { return t.caller.Sender.Role == turn.Owner }

// AsOwner runs work with the turn's grant, and refuses if it has none.
func (t *Turn) AsOwner(ctx context.Context, work func(context.Context, *approval.Call) error) error {
	return t.hub.options.Approvals.Do(ctx, t.caller, work)
}

// Preview has a change shown to the turn's owner when the turn ends.
func (t *Turn) Preview(ctx context.Context, write change.Writer) error {
	return t.AsOwner(ctx, func(ctx context.Context, call *approval.Call) error { return call.Preview(ctx, write) })
}

func (t *Turn) handle(ctx context.Context) error {
	if err := t.settlePrivacy(ctx); err != nil {
		return err
	}
	if t.caller.IsOwner() {
		if err := t.recordBeganBy(ctx); err != nil {
			return err
		}
	}
	err := t.job.handle(ctx, t)
	if err == nil && t.job.message.Images != nil {
		t.post(ctx, turn.PicturesNotUsed)
	}
	if err == nil {
		t.job.reportUnusedFiles(ctx)
	}
	return err
}

var commandWord = regexp.MustCompile(`^\s*(/[a-zA-Z-]{1,32})(\s|$)`)

// logName says for the log what the message asks for, without quoting it.
func (t *Turn) logName() string {
	if match := commandWord.FindStringSubmatch(t.job.message.Text); match != nil {
		return match[1]
	}
	return "a turn of " + t.caller.Expert.String()
}

// recordBeganBy records the sender as the one who began the conversation, if nobody has yet.
// Any message from an owner does that. From anyone else, only a prompt or /use does.
func (t *Turn) recordBeganBy(ctx context.Context) error {
	return t.update(ctx, func(s *state.Session) { s.BeganBy = cmp.Or(s.BeganBy, t.caller.Sender.ID) })
}

// update changes what is stored of the Session.
func (t *Turn) update(ctx context.Context, change func(*state.Session)) error {
	s := t.conversation.session
	next := s.Session
	if change(&next); next == s.Session {
		return nil
	}
	t.hub.mu.Lock()
	s.Session = next
	t.hub.mu.Unlock()
	t.describeSession()
	return t.hub.options.Store.Sessions().Save(context.WithoutCancel(ctx), next)
}

// CarryMembersText marks an owner's turn as passing on what a member wrote. The turn keeps the grant, gets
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

// testPending applies authoring.always_test. If the test cannot run, the preview is still shown, as untested.
func (t *Turn) testPending(ctx context.Context) {
	if err := t.hub.options.BeforePreview(ctx, t.caller); err != nil && ctx.Err() == nil {
		t.post(ctx, turn.Failure{Err: err})
	}
}

// question is the message, after whatever it quotes or attaches.
func (t *Turn) question() string {
	text := cmp.Or(t.text, t.job.message.Text)
	if t.Material() == "" {
		return text
	}
	return t.Material() + "\n\n" + text
}

// Material is what the turn's message quotes or attaches.
func (t *Turn) Material() string { return t.job.message.Material }

func (t *Turn) tellOnce(ctx context.Context, notice turn.Notice) {
	if told := t.conversation.session.told; !told[notice] {
		told[notice] = true
		t.post(ctx, notice)
	}
}

func (t *Turn) post(ctx context.Context, p turn.Post) { t.job.outlet.tell(ctx, p) }

// advise posts a problem whose remedy is to restart or replace the Session. A sender who may not is not told to.
func (t *Turn) advise(ctx context.Context, p turn.Post) {
	if t.MayEnd() != nil {
		p = turn.ForGuest{Post: p}
	}
	t.post(ctx, p)
}
