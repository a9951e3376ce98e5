package pipeline

import (
	"amux/gitops/refusal"
	"amux/runtime/turn"
)

// reword fits a refusal of gitops, which is written for a model that sends patches, to a person who made e.
func (e Edit) reword(err error) error {
	if e.Author.IsModel() || !refusal.Is(err, refusal.NoChange) {
		return err
	}
	if e.Operation == turn.Revert {
		return refusal.New(refusal.NoChange, "%s is already as that revision has it, so there is nothing to restore. Send /history %[1]s to choose another.", e.Target)
	}
	return refusal.New(refusal.NoChange, "That changes nothing in %s, so there is no new preview.", e.Target)
}
