package task

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"sync"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// A credential is one launch's access to amux's tools. It says whose process is
// calling; what the call may do depends on the turn that is running.
type credential struct {
	caller  turn.Caller
	reached bool
	agent   *Agent // nil until it has started
	// asker is whoever prompted the agent: caller, without the agent in between.
	asker turn.Caller
	// checkPermission is that of guardPermission, for the latest turn.
	checkPermission func()
}

// credentials are held by the hash of their tokens, so that the time a lookup
// takes says nothing about a token.
type credentials struct {
	mu     sync.Mutex
	issued map[[sha256.Size]byte]*credential
}

func (c *credentials) issue(caller turn.Caller) string {
	token := rand.Text()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.issued == nil {
		c.issued = map[[sha256.Size]byte]*credential{}
	}
	c.issued[sha256.Sum256([]byte(token))] = &credential{caller: caller}
	return token
}

// with calls use on the token's credential, and reports whether there is one.
func (c *credentials) with(token string, use func(*credential)) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, ok := c.issued[sha256.Sum256([]byte(token))]
	if ok {
		use(found)
	}
	return ok
}

// inTurn returns a copy of each credential whose agent is in a turn.
func (c *credentials) inTurn() (copies []credential) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, found := range c.issued {
		if found.agent != nil && found.caller.Live() == nil {
			copies = append(copies, *found)
		}
	}
	return copies
}

func (c *credentials) revoke(token string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.issued, sha256.Sum256([]byte(token)))
}

// Authenticate returns the caller that holds token, in the turn that it is running now and with the rights that it has now.
func (s *Starter) Authenticate(token string) (_ turn.Caller, err error) {
	var found credential
	if !s.credentials.with(token, func(c *credential) { found, c.reached = *c, true }) {
		return turn.Caller{}, refusal.New(refusal.NotAuthorized, "This credential is unknown, or its agent has been stopped.")
	}
	caller := found.caller
	if found.agent == nil || caller.Live() != nil { // it may list tools, and call none
		return caller, nil
	}
	if caller.Agent, err = found.agent.infoNow(context.WithoutCancel(caller.Life), found.asker); err != nil {
		return turn.Caller{}, err
	}
	return caller, nil
}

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
	info.SendsFiles = info.SendsFiles && maySendFiles(rights)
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
	for _, running := range s.credentials.inTurn() {
		if running.checkPermission != nil {
			running.checkPermission()
		}
	}
}
