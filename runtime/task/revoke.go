package task

import (
	"context"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// recheckEvery bounds how long a turn outlasts a permission that another process has taken away.
const recheckEvery = time.Second

// rightsNow returns what is left, for the one who asked, of the rights that the agent was launched with.
func (a *Agent) rightsNow(ctx context.Context, asker turn.Caller) (skills.Rights, error) {
	now, err := experts.Rights(ctx, a.starter.Library, asker, a.expert)
	return a.resolved.Rights.Within(now), err
}

// infoNow is what the agent was launched as, less what has been revoked since.
func (a *Agent) infoNow(ctx context.Context, asker turn.Caller) (*turn.AgentInfo, error) {
	rights, err := a.rightsNow(ctx, asker)
	info := *a.info
	info.Scripts, info.MCPServers = rights.Scripts, rights.MCPServers
	if len(info.Delegates) > 0 {
		info.Delegates = rights.Delegates
	}
	if rights.Permission < a.resolved.Permission {
		info.Permission = min(info.Permission, rights.Permission)
	}
	return &info, err
}

// guardPermission returns a check that stops the agent's turn if it has more permission than is left to it,
// and runs that from time to time until ctx ends. An agent's own file tools and shell do not pass through
// amux, so nothing less takes them away. The check is nil if a new launch could have no less.
func (a *Agent) guardPermission(ctx context.Context, asker turn.Caller, stop context.CancelCauseFunc) func() {
	has := a.resolved.Effective()
	if has == skills.ReadOnly || !a.resolved.Placement.Confined && !a.resolved.Member {
		return nil
	}
	check := func() {
		rights, err := a.rightsNow(ctx, asker)
		if err == nil && rights.Permission < has && !a.publishedItself(asker) {
			stop(refusal.New(refusal.NotAuthorized,
				"An owner has lowered this expert's permission to %s, so its work was stopped. Ask again.", rights.Permission))
		}
	}
	go func() {
		ticker := time.NewTicker(recheckEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				check()
			}
		}
	}()
	return check
}

// publishedItself reports whether this is a Session's agent whose turn has published. It may finish its answer.
func (a *Agent) publishedItself(asker turn.Caller) bool {
	s, err := a.starter.Sessions.Find(asker.Session)
	return err == nil && a.info.Task == "" && s.HasPublished()
}

// StopOverreach stops, at once, each turn and Task that has more permission than the library now gives it.
func (s *Starter) StopOverreach() {
	for _, held := range s.credentials.inTurn() {
		if held.checkPermission != nil {
			held.checkPermission()
		}
	}
}
