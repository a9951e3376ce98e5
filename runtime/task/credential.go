package task

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"sync"

	"amux/gitops/refusal"
	"amux/runtime/turn"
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
	held, ok := c.issued[sha256.Sum256([]byte(token))]
	if ok {
		use(held)
	}
	return ok
}

// inTurn returns a copy of each credential whose agent is in a turn.
func (c *credentials) inTurn() (copies []credential) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, held := range c.issued {
		if held.agent != nil && held.caller.Live() == nil {
			copies = append(copies, *held)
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
	var held credential
	if !s.credentials.with(token, func(c *credential) { held, c.reached = *c, true }) {
		return turn.Caller{}, refusal.New(refusal.NotAuthorized, "This credential is unknown, or its agent has been stopped.")
	}
	caller := held.caller
	if held.agent == nil || caller.Live() != nil { // it may list tools, and call none
		return caller, nil
	}
	if caller.Agent, err = held.agent.infoNow(context.WithoutCancel(caller.Life), held.asker); err != nil {
		return turn.Caller{}, err
	}
	return caller, nil
}
