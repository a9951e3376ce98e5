package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cenkalti/backoff/v5"
	"github.com/coder/acp-go-sdk"
)

const (
	maxModelCalls     = 200 // in one turn, retries included
	maxTries          = 5   // for one answer
	maxThrottledTries = 12  // the pauses between them add up to about a minute
)

const forgottenLine = "[amux] The earliest messages of this conversation no longer fit, and are left out. If you need them, say so; do not guess."

var errOutOfCalls = errors.New("the turn has made all its model calls")

// A session is one conversation.
type session struct {
	instructions string
	models       []string
	endpoint     *endpoint
	server       toolServer
	ownTools     []tool
	history      history
	notify       func(context.Context, acp.SessionUpdate)

	budget     int // bytes of history that the model is believed to take
	callsLeft  int
	toldForgot bool // in this turn
}

func newSession(id acp.SessionId, setup Setup, workspace string, servers []acp.McpServer) *session {
	s := &session{
		instructions: setup.Instructions, models: setup.Models, endpoint: newEndpoint(setup), budget: maxHistoryBytes,
		ownTools: ownTools(setup, workspace),
	}
	if setup.StateDir != "" {
		s.history.path = filepath.Join(setup.StateDir, string(id)+".json")
	}
	if len(servers) > 0 {
		s.server.address = servers[0].Http
	}
	return s
}

// turn answers one message, whose pictures are data URLs. However it ends, the history stays valid.
func (s *session) turn(ctx context.Context, text string, images ...string) (acp.StopReason, error) {
	tools := slices.Concat(s.server.tools(ctx), s.ownTools)
	s.callsLeft, s.toldForgot = maxModelCalls, false
	text, clipped := clipOversized(text, s.history.messages)
	if clipped {
		s.report(ctx, NoticeKey, Clipped)
	}
	if err := s.history.ask(text, images); err != nil {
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
			s.notify(ctx, acp.StartToolCall(acp.ToolCallId(call.id), call.name, acp.WithStartLocations(locations(call.arguments.String()))))
			result, status := run(ctx, tools, call)
			s.notify(ctx, acp.UpdateToolCall(acp.ToolCallId(call.id), acp.WithUpdateStatus(status)))
			if err := s.history.setResult(call.id, result); err != nil {
				return "", err
			}
		}
	}
}

// answer gets the model's next answer, with less and less of the history
// while the endpoint finds it too long.
func (s *session) answer(ctx context.Context, tools []tool) (*answer, error) {
	shown := &replyStream{notify: func(update acp.SessionUpdate) { s.notify(ctx, update) }}
	budget, droppedImages := s.budget, false
	for {
		sent := fit(s.history.messages, budget)
		forgot := turns(sent) < turns(s.history.messages)
		answer, err := s.retry(ctx, request{slices.Concat(s.system(forgot), sent), tools}, shown)
		if err == nil {
			s.budget = budget
			if droppedImages {
				s.report(ctx, NoticeKey, ImagesNotTaken)
			}
			if forgot && !s.toldForgot {
				s.toldForgot = true
				s.report(ctx, NoticeKey, Forgot)
			}
		}
		if hasImages(sent) && mayBeAboutImages(err) {
			s.history.dropImages()
			droppedImages = true
			continue
		}
		fault, ok := errors.AsType[*fault](err)
		if !ok || !fault.tooLong {
			return answer, err
		}
		if budget = min(size(sent)*2/3, size(sent)-fault.excess); size(fit(s.history.messages, budget)) >= size(sent) {
			shown.rewind()
			shown.finish() // what the model said without the whole request is no answer to it
			return nil, err
		}
	}
}

// system returns the message that leads a request, if there is one.
func (s *session) system(forgot bool) []message {
	text := s.instructions
	if forgot || s.history.trimmed {
		text = strings.TrimSpace(text + "\n\n" + forgottenLine)
	}
	if text == "" {
		return nil
	}
	return []message{{Role: systemRole, Content: text}}
}

// retry repeats r for as long as its failures may pass.
func (s *session) retry(ctx context.Context, r request, shown *replyStream) (*answer, error) {
	tries := 0
	return backoff.Retry(ctx, func() (*answer, error) {
		if s.callsLeft == 0 {
			return nil, backoff.Permanent(errOutOfCalls)
		}
		s.callsLeft--
		tries++
		shown.rewind()
		answer, err := s.endpoint.complete(ctx, r, shown.say)
		if err == nil {
			s.report(ctx, UsageKey, answer.usage)
			err = s.checkOllama(ctx, r, answer)
		}
		if err == nil {
			if reply, found := afterUnopenedThought(answer.text.String()); found {
				shown.rewind()
				shown.say(reply)
			}
			shown.finish()
		} else if fault, ok := errors.AsType[*fault](err); !ok || !fault.passing || !fault.throttled && tries >= maxTries {
			err = backoff.Permanent(err)
		}
		return answer, err
	}, backoff.WithMaxTries(maxThrottledTries), backoff.WithMaxElapsedTime(0), backoff.WithBackOff(s.endpoint.pauses))
}

// report tells amux something for which ACP has no field.
func (s *session) report(ctx context.Context, key string, value any) {
	update := acp.UpdateAgentMessageText("")
	update.AgentMessageChunk.Meta = acp.Meta{key: encode(value)}
	s.notify(ctx, update)
}

// locations returns the file that a call's arguments name, if they name one.
func locations(arguments string) []acp.ToolCallLocation {
	var named struct{ Path string }
	if json.Unmarshal([]byte(arguments), &named) != nil || named.Path == "" {
		return nil
	}
	return []acp.ToolCallLocation{{Path: named.Path}}
}
