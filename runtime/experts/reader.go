package experts

import (
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// AuthorChild is the expert that revises another, and keeps its source from whoever asked.
var AuthorChild = skills.Ref{Namespace: skills.Builtin, Name: "expert-author"}

// A Reader is whoever reads an expert's source, perhaps to change it. The zero Reader is a person.
type Reader struct {
	model bool
	// cleared holds the labels whose source a model may read.
	cleared skills.Labels
	// Knows holds the labels whose source may already be in a model's conversation.
	Knows skills.Labels
}

// AgentReader is a Session's own agent, which may read nothing confidential.
func AgentReader(knows skills.Labels) Reader { return Reader{model: true, Knows: knows} }

// Child is a model that r has given a task, and that may read what carries these
// labels. It also knows what r knows, since r wrote its prompt.
func (r Reader) Child(labels skills.Labels) Reader {
	return Reader{model: true, cleared: labels, Knows: r.Knows.With(labels)}
}

// IsModel reports whether r is a model, and not a person.
func (r Reader) IsModel() bool { return r.model }

// MayRead refuses source with these labels, unless both r and the caller's chat may see it.
func (r Reader) MayRead(caller turn.Caller, labels skills.Labels) error {
	switch {
	case !r.model || r.cleared.Covers(labels):
		return caller.MaySee(labels)
	case len(r.cleared) > 0:
		return refusal.New(refusal.ForbiddenPath, "That belongs to another confidential expert. Keep to this expert and its own Skills.")
	}
	return refusal.New(refusal.DelegationRequired, "That is a confidential expert, or one of its Skills, so it cannot be read, changed or shared here. "+
		"To change that expert, delegate: call task_run with profile_ref %s, the expert in target_ref, and the owner's request in prompt.", AuthorChild)
}
