package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"amux/runtime/agent/model"
)

// maxModelCalls is the limit for one turn, retries included.
const maxModelCalls = 200

const forgottenLine = "[amux] The earliest messages of this conversation no longer fit, and are left out. " +
	"If you need them, say so; do not guess."

var errOutOfCalls = errors.New("the turn has made all its model calls")

var stopReasons = map[model.Stop]acp.StopReason{
	model.Finished:    acp.StopReasonEndTurn,
	model.OutOfTokens: acp.StopReasonMaxTokens,
	model.Filtered:    acp.StopReasonRefusal,
}

// A session is one conversation.
type session struct {
	instructions string
	models       []string
	client       *model.Client
	server       toolServer
	ownTools     []tool
	refused      []tool // of MCP servers; see keepOut
	history      history
	notify       func(context.Context, acp.SessionUpdate)

	budget     int // bytes of history that the model is believed to take
	callsLeft  int
	toldForgot bool // in this turn
}

func newSession(id acp.SessionId, setup Setup, workspace string, servers []acp.McpServer) *session {
	endpoint := model.Endpoint{
		API: setup.API, BaseURL: setup.BaseURL, KeyEnv: setup.KeyEnv, Key: strings.TrimSpace(os.Getenv(setup.KeyEnv)),
		MaxOutputTokens: setup.MaxOutputTokens,
	}
	s := &session{
		instructions: setup.Instructions, models: setup.Models, client: model.NewClient(endpoint, setup.Models[0]),
		budget: maxHistoryBytes, ownTools: ownTools(setup, workspace),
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
	tools := without(slices.Concat(s.server.tools(ctx), s.ownTools), s.refused)
	offered := usable(tools)
	s.callsLeft, s.toldForgot = maxModelCalls, false
	text, clipped := clipOversized(text, s.history.messages)
	if clipped {
		s.notify(ctx, report(NoticeKey, Clipped))
	}
	if err := s.history.ask(text, images); err != nil {
		return "", err
	}
	for {
		answer, err := s.answer(ctx, offered)
		if fault, ok := errors.AsType[*model.Fault](err); ok && fault.Rejected {
			return "", errors.Join(err, s.history.withdraw()) // or every later turn would be rejected too
		}
		switch {
		case errors.Is(err, errOutOfCalls):
			return acp.StopReasonMaxTurnRequests, nil
		case err != nil:
			return "", err
		case answer.Stop == model.Filtered:
			return stopReasons[answer.Stop], s.history.withdraw() // or Claude would decline every later turn too
		}
		if err := s.history.answer(answer.Message); err != nil || len(answer.Calls) == 0 {
			return stopReasons[answer.Stop], err
		}
		reply, err := s.runCalls(ctx, tools, answer.Calls)
		if err != nil {
			return "", err
		}
		if reply != "" && len(answer.Calls) == 1 { // a model that made other calls too wants their results
			if !strings.Contains(answer.Message.Content, reply) {
				s.notify(ctx, acp.UpdateAgentMessageText(reply))
			}
			return acp.StopReasonEndTurn, s.history.answer(model.Message{Role: model.AssistantRole, Content: reply})
		}
	}
}

// runCalls puts each call's result in the history, and returns the reply that the last one offers, if any.
func (s *session) runCalls(ctx context.Context, tools []tool, calls []model.Call) (reply string, _ error) {
	for _, call := range calls {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		s.notify(ctx, acp.StartToolCall(acp.ToolCallId(call.ID), call.Name, acp.WithStartLocations(locations(call))))
		result, status := run(ctx, tools, call)
		reply = s.server.takeReply()
		s.notify(ctx, acp.UpdateToolCall(acp.ToolCallId(call.ID), acp.WithUpdateStatus(status)))
		if err := s.history.setResult(call.ID, result); err != nil {
			return "", err
		}
	}
	return reply, nil
}

// answer gets the model's next answer, with less and less of the history
// while the endpoint finds it too long, and without the tools that it refuses.
func (s *session) answer(ctx context.Context, tools []tool) (model.Answer, error) {
	shown := &replyStream{notify: func(update acp.SessionUpdate) { s.notify(ctx, update) }, callsLeft: &s.callsLeft}
	request := model.Request{TokensPerByte: &s.history.tokensPerByte}
	var suspects []tool
	budget, droppedImages := s.budget, false
	for {
		sent := fit(s.history.messages, budget)
		forgot := turns(sent) < turns(s.history.messages)
		request.Messages = slices.Concat(s.system(forgot), sent)
		offered := without(tools, slices.Concat(s.refused, suspects))
		request.Tools = definitions(offered)
		answer, err := s.client.Ask(ctx, request, shown)
		if err == nil {
			shown.finish()
			s.budget = budget
			s.keepOut(ctx, suspects, offered)
			if answer.EchoesRefused {
				s.history.messages = model.WithoutEchoes(s.history.messages)
			}
			if droppedImages {
				s.notify(ctx, report(NoticeKey, ImagesNotTaken))
			}
			if forgot && !s.toldForgot {
				s.toldForgot = true
				s.notify(ctx, report(NoticeKey, Forgot))
			}
		}
		if more := blamed(err, offered); len(more) > 0 {
			suspects = append(suspects, more...)
			continue
		}
		if model.HasImages(sent) && model.MayBeAboutImages(err) {
			s.history.dropImages()
			droppedImages, suspects = true, nil // the tools may not have been at fault
			continue
		}
		fault, ok := errors.AsType[*model.Fault](err)
		if !ok || !fault.TooLong {
			return answer, err
		}
		size := model.Size(sent)
		if budget = min(size*2/3, size-fault.Excess); model.Size(fit(s.history.messages, budget)) >= size {
			shown.Rewind()
			shown.finish() // what the model said without the whole request is no answer to it
			return model.Answer{}, err
		}
	}
}

// system returns the message that leads a request, if there is one.
func (s *session) system(forgot bool) []model.Message {
	text := s.instructions
	if forgot || s.history.trimmed {
		text = strings.TrimSpace(text + "\n\n" + forgottenLine)
	}
	if text == "" {
		return nil
	}
	return []model.Message{{Role: model.SystemRole, Content: text}}
}

// locations returns the file that a call's arguments name, if they name one.
func locations(call model.Call) []acp.ToolCallLocation {
	var named struct{ Path, Skill, Name string }
	if arguments, err := call.Object(); err != nil || json.Unmarshal(arguments, &named) != nil {
		return nil
	}
	if call.Name == "load_skill" {
		named.Skill, named.Path = named.Name, "SKILL.md"
	}
	if named.Path == "" {
		return nil
	} else if named.Skill != "" { // the driver learns from this which Skills were loaded
		named.Path = path.Join("$AMUX_PROFILE_DIR/skills", named.Skill, named.Path)
	}
	return []acp.ToolCallLocation{{Path: named.Path}}
}

// A replyStream is the model.Listener that shows one answer as it arrives, over all its tries.
// A try that repeats what was shown adds only what is new, and one that departs
// from it takes its place.
type replyStream struct {
	notify    func(acp.SessionUpdate)
	shown     strings.Builder
	repeated  int  // how much of shown this try has said
	callsLeft *int // the turn's; each try takes one
}

func (r *replyStream) BeforeTry() error {
	if *r.callsLeft == 0 {
		return errOutOfCalls
	}
	*r.callsLeft--
	return nil
}

func (r *replyStream) Used(usage model.Usage) { r.notify(report(UsageKey, Usage(usage))) }

func (r *replyStream) Rewind() { r.repeated = 0 }

func (r *replyStream) Say(piece string) {
	ahead := r.shown.String()[r.repeated:]
	switch {
	case strings.HasPrefix(ahead, piece):
	case strings.HasPrefix(piece, ahead):
		r.shown.WriteString(piece[len(ahead):])
		r.notify(acp.UpdateAgentMessageText(piece[len(ahead):]))
	default:
		r.replace(r.shown.String()[:r.repeated] + piece)
	}
	r.repeated += len(piece)
}

// finish takes back what only an earlier try said.
func (r *replyStream) finish() {
	if r.repeated < r.shown.Len() {
		r.replace(r.shown.String()[:r.repeated])
	}
}

func (r *replyStream) replace(text string) {
	update := acp.UpdateAgentMessageText(text)
	_ = update.AgentMessageChunk.Meta.Set(RetractKey, r.shown.Len()) // a number always encodes
	r.shown.Reset()
	r.shown.WriteString(text)
	r.notify(update)
}

// report makes an update that tells amux something for which ACP has no field.
func report(key string, value any) acp.SessionUpdate {
	update := acp.UpdateAgentMessageText("")
	_ = update.AgentMessageChunk.Meta.Set(key, value) // notices and counts always encode
	return update
}
