package launch

import (
	"cmp"
	"context"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/turn"
	"amux/skills"
)

// Terms are the conditions that an expert runs under.
type Terms struct {
	Placement  agent.Placement
	Model      string
	Permission skills.Permission
	Workspace  string
	Settings   map[string]skills.Value // nil if it declares none
}

// Reach is what the agent can really do under these terms.
func (t Terms) Reach() skills.Permission {
	if t.Placement.Confined {
		return t.Permission
	}
	return t.Placement.Permission
}

// A Wish is what a caller asks of a launch.
type Wish struct {
	Worker, Model string
	Permission    *skills.Permission // nil: as much as the Profile and the caller both have
	// Session is set for a Session's own agent, which stays where its conversation is.
	Session turn.SessionID
}

// Settle chooses the Terms for expert in the caller's turn.
func (s *Starter) Settle(ctx context.Context, caller turn.Caller, expert *gitops.Snapshot, wish Wish) (Terms, error) {
	terms, err := s.Place(ctx, caller, expert, wish)
	if err != nil {
		return Terms{}, err
	}
	terms.Model, err = terms.Placement.Model(expert.Profile.Models, wish.Model)
	return terms, err
}

// Place is Settle without the choice of a model. Every launch is authorized here.
func (s *Starter) Place(ctx context.Context, caller turn.Caller, expert *gitops.Snapshot, wish Wish) (terms Terms, err error) {
	if err := s.Editor.Admit(ctx, caller, expert); err != nil {
		return Terms{}, err
	}
	most := min(expert.Profile.Permission, caller.Ceiling())
	terms = Terms{Permission: *cmp.Or(wish.Permission, &most), Workspace: caller.Conversation.Workspace}
	if terms.Permission > most {
		return Terms{}, refusal.New(refusal.NotAuthorized, "%s may have at most %s permission in this turn. Ask for that, or leave permission out.", expert.Ref, most)
	}
	if terms.Placement, err = s.Launcher.Place(ctx, agent.Want{Worker: wish.Worker, Agent: expert.Profile.Agent, Session: string(wish.Session)}); err != nil {
		return Terms{}, err
	}
	if !caller.IsOwner() && terms.Reach() > terms.Permission {
		return Terms{}, refusal.New(refusal.NotAuthorized,
			"The agent %s has %s permission and cannot be confined, but this turn may have only %s. Ask an owner.",
			terms.Placement.Agent, terms.Reach(), terms.Permission)
	}
	terms.Settings, err = s.Editor.Values(ctx, expert)
	return terms, err
}
