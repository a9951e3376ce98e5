package builtin

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/cenkalti/backoff/v5"
	"github.com/coder/acp-go-sdk"
	"github.com/sashabaranov/go-openai"

	"amux/runtime/agent/internal/wire"
)

const (
	maxModelCalls = 200 // in one turn, retries included
	maxTries      = 5   // for one answer
)

var errOutOfCalls = errors.New("the turn has made all its model calls")

// A session is one conversation.
type session struct {
	instructions string
	models       []string
	endpoint     *endpoint
	server       toolServer
	files        files
	history      history
	notify       func(context.Context, acp.SessionUpdate)

	budget    int // bytes of history that the model is believed to take
	callsLeft int
}

func newSession(id acp.SessionId, setup wire.Setup, workspace string, servers []acp.McpServer) *session {
	s := &session{
		instructions: setup.Instructions, models: setup.Models, endpoint: newEndpoint(setup), budget: maxHistoryBytes,
		files: files{workspace: workspace, skills: setup.SkillsDir, home: setup.Home},
	}
	if setup.StateDir != "" {
		s.history.path = filepath.Join(setup.StateDir, string(id)+".json")
	}
	if len(servers) > 0 {
		s.server.address = servers[0].Http
	}
	return s
}

// turn answers one message. However it ends, the history stays valid.
func (s *session) turn(ctx context.Context, text string) (acp.StopReason, error) {
	tools := slices.Concat(s.server.tools(ctx), s.files.tools())
	s.callsLeft = maxModelCalls
	if err := s.history.ask(text); err != nil {
		return "", err
	}
	for {
		answer, err := s.answer(ctx, tools)
		if fault, ok := errors.AsType[*fault](err); ok && fault.rejected {
			return "", errors.Join(err, s.history.withdraw()) // or every later turn would be rejected too
		}
		switch {
		case errors.Is(err, errOutOfCalls):
			return acp.StopReasonMaxTurnRequests, nil
		case err != nil:
			return "", err
		}
		reason, stopped := answer.stopReason()
		if stopped {
			answer.calls = nil // their arguments may be cut short
		}
		if err := s.history.answer(answer.message()); err != nil || len(answer.calls) == 0 {
			return reason, err
		}
		for _, call := range answer.calls {
			if err := ctx.Err(); err != nil {
				return "", err
			}
			s.notify(ctx, acp.StartToolCall(acp.ToolCallId(call.id), call.name))
			result, status := run(ctx, tools, call)
			s.notify(ctx, acp.UpdateToolCall(acp.ToolCallId(call.id), acp.WithUpdateStatus(status)))
			if err := s.history.settle(call.id, result); err != nil {
				return "", err
			}
		}
	}
}

// answer gets the model's next answer, with less and less of the history
// while the endpoint finds it too long.
func (s *session) answer(ctx context.Context, tools []tool) (*answer, error) {
	request := openai.ChatCompletionRequest{}
	for _, tool := range tools {
		request.Tools = append(request.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &tool.FunctionDefinition})
	}
	var system []message
	if s.instructions != "" {
		system = []message{{Role: openai.ChatMessageRoleSystem, Content: s.instructions}}
	}
	budget := s.budget
	for {
		sent := fit(s.history.messages, budget)
		request.Messages = slices.Concat(system, sent)
		answer, err := s.persist(ctx, request)
		if err == nil {
			s.budget = budget
		}
		if fault, ok := errors.AsType[*fault](err); !ok || !fault.tooLong {
			return answer, err
		}
		if budget = size(sent) * 2 / 3; size(fit(s.history.messages, budget)) >= size(sent) {
			return nil, err
		}
	}
}

// persist repeats request for as long as its failures may pass.
func (s *session) persist(ctx context.Context, request openai.ChatCompletionRequest) (*answer, error) {
	shown := echo{notify: func(update acp.SessionUpdate) { s.notify(ctx, update) }}
	return backoff.Retry(ctx, func() (*answer, error) {
		if s.callsLeft == 0 {
			return nil, backoff.Permanent(errOutOfCalls)
		}
		s.callsLeft--
		shown.rewind()
		answer, err := s.endpoint.complete(ctx, request, shown.say)
		if err == nil {
			shown.finish()
		} else if fault, ok := errors.AsType[*fault](err); !ok || !fault.passing {
			err = backoff.Permanent(err)
		}
		return answer, err
	}, backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(0), backoff.WithBackOff(s.endpoint.pauses))
}
