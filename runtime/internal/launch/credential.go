package launch

import (
	"crypto/rand"
	"crypto/sha256"
	"sync"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/turn"
)

// A credential is one launch's access to amux's tools. It says whose process is
// calling; what the call may do depends on the turn that is running.
type credential struct {
	caller  turn.Caller
	reached bool
	conn    *agent.Conn // nil until the agent has started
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

// connOf returns the running agent that was launched as info, or nil.
func (c *credentials) connOf(info *turn.AgentInfo) *agent.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, held := range c.issued {
		if info != nil && held.caller.Agent == info {
			return held.conn
		}
	}
	return nil
}

func (c *credentials) revoke(token string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.issued, sha256.Sum256([]byte(token)))
}

// Authenticate returns the caller that holds token, in the turn that it is running now.
func (s *Starter) Authenticate(token string) (turn.Caller, error) {
	var caller turn.Caller
	if !s.credentials.with(token, func(c *credential) { caller, c.reached = c.caller, true }) {
		return caller, refusal.New(refusal.NotAuthorized, "This credential is unknown, or its agent has been stopped.")
	}
	return caller, nil
}
