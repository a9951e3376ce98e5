package bridge

import (
	"context"
	"slices"
	"strings"

	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// An Offer is a host command, for a chat that lists them in a menu of its own.
type Offer struct{ Name, Arguments, Help string }

// Offered lists the host commands that work away from a terminal.
func (r *Router) Offered(in turn.Conversation) (offers []Offer) {
	for _, c := range commands() {
		if !c.terminalOnly {
			offers = append(offers, Offer{c.name, strings.Join(c.arguments, " "), c.helpIn(r.language, in.ConfirmsByCode)})
		}
	}
	return offers
}

// Resume is Open, for a conversation that must have a Session already. It returns what was last said there.
func (r *Router) Resume(ctx context.Context, caller turn.Caller) ([]turn.Exchange, error) {
	return r.runtime.Hub.Resume(ctx, caller)
}

// Choices returns the expert of the caller's open conversation, and those that they may choose.
// The first is always among the second, even with an error.
func (r *Router) Choices(ctx context.Context, caller turn.Caller) (current skills.Ref, choices []experts.Expert, err error) {
	current = r.runtime.Hub.Expert(caller.Conversation)
	choices, err = r.runtime.Catalog.Experts(ctx, caller)
	choices = slices.DeleteFunc(choices, func(e experts.Expert) bool { return e.Ref.RunByAmux() || !caller.MayPick(e.Ref) })
	if !slices.ContainsFunc(choices, func(e experts.Expert) bool { return e.Ref == current }) {
		choices = append(choices, experts.Expert{Ref: current})
	}
	return current, choices, err
}
