package task

import (
	"cmp"
	"context"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// Resolved says where and how an expert will run.
type Resolved struct {
	skills.Rights

	Placement agent.Placement
	Model     string
	Member    bool // the caller lacks an owner's access
	Workspace string
	Settings  map[string]skills.Value // nil if it declares none
}

// Effective is the permission that the agent really has, which is more than Permission if it cannot be confined.
func (r Resolved) Effective() skills.Permission {
	if r.Placement.Confined {
		return r.Permission
	}
	return r.Placement.Permission
}

// Preferences are what a caller asks of a launch. The zero value leaves everything to amux.
type Preferences struct {
	Worker, Model string
	Permission    *skills.Permission // nil: as much as the Profile and the caller both have
	// Session is set for a Session's own agent, which stays where its conversation is.
	Session turn.SessionID
}

// Resolve decides where and how expert runs in the caller's turn.
func (s *Starter) Resolve(ctx context.Context, caller turn.Caller, expert *gitops.Snapshot, want Preferences) (Resolved, error) {
	resolved, err := s.Place(ctx, caller, expert, want)
	if err != nil {
		return Resolved{}, err
	}
	resolved.Model, err = resolved.Placement.Model(expert.Profile.Models, want.Model)
	return resolved, cmp.Or(err, s.checkBudget(ctx, caller))
}

// Place is Resolve without the model and the budget. Every launch is authorized here.
func (s *Starter) Place(
	ctx context.Context, caller turn.Caller, expert *gitops.Snapshot, want Preferences,
) (resolved Resolved, err error) {
	if err := s.Sessions.Admit(ctx, caller, expert); err != nil {
		return Resolved{}, err
	}
	rights, err := experts.Rights(ctx, s.Library, caller, expert)
	if err != nil {
		return Resolved{}, err
	}
	most := rights.Permission
	resolved = Resolved{Rights: rights, Member: !caller.HasOwnerAccess(), Workspace: caller.Conversation.Workspace}
	resolved.Permission = *cmp.Or(want.Permission, &most)
	if resolved.Permission > most {
		return Resolved{}, refusal.New(refusal.NotAuthorized,
			"%s may have at most %s permission in this turn. Ask for that, or leave permission out.", expert.Ref, most)
	}
	where := agent.Want{Worker: want.Worker, Agent: expert.Profile.Agent, Session: string(want.Session)}
	if resolved.Placement, err = s.Launcher.Place(ctx, where); err != nil {
		return Resolved{}, err
	}
	if (!caller.IsOwner() || caller.MembersText) && resolved.Effective() > resolved.Permission {
		return Resolved{}, refusal.New(refusal.NotAuthorized,
			"The agent %s has %s permission and cannot be confined, but this turn may have only %s. Ask an owner.",
			resolved.Placement.Agent, resolved.Effective(), resolved.Permission)
	}
	resolved.Settings, err = s.Settings.Values(ctx, expert)
	if refusal.Is(err, refusal.InvalidRequest) && caller.Sender.Role != turn.Owner { // its advice is a command for owners
		err = refusal.New(refusal.InvalidRequest,
			"%s cannot run until each of its required settings has a value. Ask an owner.", expert.Ref)
	}
	return resolved, err
}
