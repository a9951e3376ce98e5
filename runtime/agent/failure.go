package agent

import (
	"encoding/json"
	"errors"

	"github.com/coder/acp-go-sdk"

	"amux/runtime/agent/builtin"
	"amux/runtime/agent/model"
)

// A Failure is an error that an agent reported. Its message is worded for a chat, and
// its fields let a caller word it for another place. It wraps an agent_failed refusal.
type Failure struct {
	// Problem is in the agent's words, and does not name the agent.
	Problem string
	// Only the built-in agent sets these. The Advice does not suggest changing the prompt.
	Advice string
	Cause  Cause

	refusal error
}

func (f *Failure) Error() string { return f.refusal.Error() }
func (f *Failure) Unwrap() error { return f.refusal }

// A Cause says what may be wrong with the built-in agent's Config.
type Cause string

// The causes.
const (
	WrongEntry Cause = model.WrongEntry // its base URL, its key or its model
	WrongAPI   Cause = model.WrongAPI   // the model needs ResponsesAPI
)

// reported makes a Failure of a request that the agent refused.
func (c *Conn) reported(err error) *Failure {
	reason := c.reason(err)
	failure := &Failure{Problem: reason, refusal: c.failure("failed: %s", reason)}
	var parts builtin.Failure
	if refused, ok := errors.AsType[*acp.RequestError](err); ok && c.process.Setup.isBuiltin() && json.Unmarshal(refused.Data, &parts) == nil && parts.Problem != "" {
		quote := c.process.secrets.quote
		failure.Problem, failure.Advice, failure.Cause = quote(parts.Problem), quote(parts.Advice), Cause(parts.Cause)
	}
	return failure
}
