package turn

import (
	"context"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/skills"
)

// A SessionID names a Session for as long as it exists, across restarts.
type SessionID string

// An ID names one turn.
type ID string

// A Caller is whoever makes a call, and the turn that they make it in. The hub
// builds it from what it holds in memory; no part of it comes from a request.
// The zero Caller may do nothing.
type Caller struct {
	Session      SessionID
	Turn         ID
	Sender       Sender
	Conversation Conversation
	Outlet       Outlet
	// Expert is what the caller's Session runs.
	Expert skills.Ref
	// Chosen is the Session's expert if an owner chose it, which lends it to the members who talk there.
	Chosen Version
	// Life ends when the turn ends, fails or is interrupted. It is nil between turns.
	Life context.Context
	// Agent is the process that makes the call. It is nil for the sender's own command.
	Agent *AgentInfo
	// MembersText says that an owner began the turn with text that a member wrote.
	// Such a turn holds the grant, and otherwise gets only what a member would.
	MembersText bool
	// QuotesOthers says that the turn's message quotes anyone but an owner. Such a turn commits nothing in place.
	QuotesOthers bool
}

// A Version is an expert by the name that it had at a revision. With no Revision, it is the latest.
type Version struct {
	Expert   skills.Ref
	Revision gitops.Revision
}

// A TaskID names a Task.
type TaskID string

// AgentInfo says what an agent's process was launched as. In a tool call, it lacks the rights that have been revoked since.
type AgentInfo struct {
	// Launch tells the process from every other.
	Launch string
	// Task is empty for a Session's own agent. A Task holds no grant, whoever began it.
	Task TaskID
	// Depth counts the Tasks from the Session down to this one.
	Depth int
	// Author says that it is the author child, which has tools of its own.
	Author bool
	// Confined says that it is the built-in agent or a preset, and not a command of the user's own.
	Confined bool

	Worker     string
	Permission skills.Permission // what it can really do
	Delegates  []skills.Ref
	Revision   gitops.Revision // of its expert, at which the Delegates had those names
	Labels     skills.Labels

	// Whether a call gets a secret or a server depends on HasOwnerAccess too.
	Scripts    skills.ScriptAccess
	MCPServers []string
	// SendsFiles says that its expert has scripts, or may write.
	SendsFiles bool
}

// Task returns the Task that is calling, if one is.
func (c Caller) Task() TaskID {
	if c.Agent == nil {
		return ""
	}
	return c.Agent.Task
}

// IsOwner reports whether the caller speaks for an owner.
func (c Caller) IsOwner() bool { return c.Sender.Role == Owner && c.Task() == "" }

// HasOwnerAccess reports whether the caller gets the permission, secrets and servers
// that are kept for owners. That passes down to the Tasks that an owner's turn starts.
func (c Caller) HasOwnerAccess() bool { return c.Sender.Role == Owner && !c.MembersText }

// Ceiling is the most permission that anything the caller starts may have.
func (c Caller) Ceiling() skills.Permission {
	switch {
	case c.IsOwner() && c.HasOwnerAccess():
		return skills.Full
	case c.Agent != nil:
		return c.Agent.Permission
	}
	return c.Conversation.MemberPermission
}

// MaySee is the one decision on labels. A labelled expert runs and is shown only in an
// owner's private chat. A Task that was started there must also carry the labels itself.
func (c Caller) MaySee(labels skills.Labels) error {
	if len(labels) == 0 || c.SeesAll() || c.ownerInPrivate() && c.Agent.Labels.Covers(labels) {
		return nil
	}
	return refusal.New(refusal.NotAuthorized,
		"That is confidential, so it runs and is shown only in an owner's private chat. An owner can ask for it there.")
}

// SeesAll reports whether MaySee allows every label, so that none need be looked up.
func (c Caller) SeesAll() bool { return c.ownerInPrivate() && c.Task() == "" }

func (c Caller) ownerInPrivate() bool { return c.Sender.Role == Owner && c.Conversation.Private }

// Live refuses a call that is made outside a turn.
func (c Caller) Live() error {
	if c.Life == nil || c.Life.Err() != nil {
		return refusal.New(refusal.NotAuthorized, "No turn is running, so this call has no authority. Wait for the next message.")
	}
	return nil
}

// Authorize refuses any call but one that holds the grant: made in an owner's
// turn, while that turn lasts.
func (c Caller) Authorize() error {
	if err := c.Live(); err != nil {
		return err
	}
	switch {
	case c.Task() != "":
		return refusal.New(refusal.NotAuthorized, "A Task may not do this. Answer with what you have.")
	case c.Sender.Role != Owner:
		return refusal.New(refusal.NotAuthorized, "Only an owner may do this, and this message is not from one. Ask an owner.")
	}
	return nil
}

// Within returns a context that ends with ctx or with the turn, whichever is
// first. The caller must be Live.
func (c Caller) Within(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.Life, cancel)
	return ctx, func() { stop(); cancel() }
}

// An Exchange is one question that a Session's agent answered. It is stored as JSON.
type Exchange struct {
	Turn ID `json:"turn"`
	// Number counts the Session's exchanges from 1, including those that are no longer kept.
	Number int `json:"number"`
	// Question is the message, after whatever it quoted or attached.
	Question string          `json:"question"`
	Answer   string          `json:"answer"`
	Revision gitops.Revision `json:"revision"`
	CameWith
	// Labels are those of all that the agent had been given by then.
	Labels skills.Labels `json:"labels,omitempty"`
}

// CameWith says what came with a question besides words. None of that is kept with it.
type CameWith struct {
	Pictured bool `json:"pictured,omitempty"`
	// Unread says that it came with a file whose words it does not hold in full.
	Unread bool `json:"unread,omitempty"`
	// Places is the part of the question that says where its files are, on one machine and for one Session.
	Places string `json:"places,omitempty"`
}

// InWords returns the question as it can be asked anywhere, and whether that is all that was asked.
func (x Exchange) InWords() (question string, whole bool) {
	if question = x.Question; x.Places != "" {
		question = strings.Replace(question, x.Places+"\n\n", "", 1)
	}
	return question, !x.Pictured && !x.Unread
}
