// Package builtin is amux's own agent: a tool loop around a
// model.Client. It speaks ACP like every other agent. It has amux's tools and can
// read its Skills and its workspace. With the permission for them, it also has
// tools that edit the workspace, and a shell in the sandbox.
//
// Serve and Relay each run in a child process of amux. Package agent starts them.
package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"amux/runtime/agent/model"
)

// Serve runs the agent until in ends or ctx does. Its settings come over ACP,
// and the model's key from the environment.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	a := &acpAgent{}
	a.mu.Lock() // requests wait until there is a client to answer them through
	a.client = acp.NewAgentSideConnection(a, out, in)
	a.client.SetLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	a.mu.Unlock()
	select {
	case <-a.client.Done():
	case <-ctx.Done():
		return nil // a running turn ends with the process; its history is always valid
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session == nil {
		return nil
	}
	return a.session.server.close()
}

// acpAgent is the ACP face of one session. amux starts a process for each.
type acpAgent struct {
	unsupported

	mu      sync.Mutex // one request at a time
	client  *acp.AgentSideConnection
	session *session
}

func (*acpAgent) Initialize(context.Context, acp.InitializeRequest) (acp.InitializeResponse, error) {
	return acp.InitializeResponse{
		ProtocolVersion: acp.ProtocolVersionNumber,
		AgentInfo:       &acp.Implementation{Name: "amux"},
		AgentCapabilities: acp.AgentCapabilities{
			PromptCapabilities:  acp.PromptCapabilities{Image: true},
			McpCapabilities:     acp.McpCapabilities{Http: true},
			SessionCapabilities: acp.SessionCapabilities{Resume: &acp.SessionResumeCapabilities{}},
		},
	}, nil
}

func (a *acpAgent) NewSession(_ context.Context, request acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	id := acp.SessionId(uuid.NewString())
	options, err := a.open(id, request.Cwd, request.McpServers, request.Meta, (*history).save)
	return acp.NewSessionResponse{SessionId: id, ConfigOptions: options}, err
}

func (a *acpAgent) ResumeSession(_ context.Context, request acp.ResumeSessionRequest) (acp.ResumeSessionResponse, error) {
	options, err := a.open(request.SessionId, request.Cwd, request.McpServers, request.Meta, (*history).load)
	return acp.ResumeSessionResponse{ConfigOptions: options}, err
}

func (a *acpAgent) open(id acp.SessionId, cwd string, servers []acp.McpServer, meta acp.Meta, begin func(*history) error) ([]acp.SessionConfigOption, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var setup Setup
	if meta.Get(SetupKey, &setup) != nil || len(setup.Models) == 0 || uuid.Validate(string(id)) != nil || a.session != nil {
		return nil, failure("this agent serves one session, which amux sets up; use amux chat")
	}
	s := newSession(id, setup, cwd, servers)
	if err := begin(&s.history); err != nil {
		return nil, failure(err.Error())
	}
	s.notify = func(ctx context.Context, update acp.SessionUpdate) {
		_ = a.client.SessionUpdate(ctx, acp.SessionNotification{SessionId: id, Update: update}) // fails only once the turn is over
	}
	a.session = s
	return s.options(), nil
}

const modelOption = "model"

func (s *session) options() []acp.SessionConfigOption {
	var models acp.SessionConfigSelectOptionsUngrouped
	for _, name := range s.models {
		models = append(models, acp.SessionConfigSelectOption{Name: name, Value: acp.SessionConfigValueId(name)})
	}
	option := acp.NewSessionConfigOptionSelect(acp.SessionConfigValueId(s.client.Model), acp.SessionConfigSelectOptions{Ungrouped: &models})
	option.Select.Id, option.Select.Name, option.Select.Category = modelOption, "Model", new(acp.SessionConfigOptionCategoryModel)
	return []acp.SessionConfigOption{option}
}

func (a *acpAgent) SetSessionConfigOption(_ context.Context, request acp.SetSessionConfigOptionRequest) (acp.SetSessionConfigOptionResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	choice := request.ValueId
	if a.session == nil || choice == nil || choice.ConfigId != modelOption || !slices.Contains(a.session.models, string(choice.Value)) {
		return acp.SetSessionConfigOptionResponse{}, failure("it is not one of the agent's models")
	}
	a.session.client.Model = string(choice.Value)
	return acp.SetSessionConfigOptionResponse{ConfigOptions: a.session.options()}, nil
}

func (a *acpAgent) Prompt(ctx context.Context, request acp.PromptRequest) (acp.PromptResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session == nil {
		return acp.PromptResponse{}, failure("no session is open")
	}
	var (
		text   strings.Builder
		images []string
	)
	for _, block := range request.Prompt {
		if block.Text != nil {
			text.WriteString(block.Text.Text)
		} else if block.Image != nil {
			images = append(images, "data:"+block.Image.MimeType+";base64,"+block.Image.Data)
		}
	}
	if request.Meta[EarlierKey] != nil {
		var earlier []Exchange
		if err := request.Meta.Get(EarlierKey, &earlier); err != nil {
			return acp.PromptResponse{}, failure(err.Error())
		}
		a.session.history.catchUp(earlier)
	}
	reason, err := a.session.turn(ctx, text.String(), images...)
	switch {
	case ctx.Err() != nil:
		reason = acp.StopReasonCancelled
	case err != nil:
		return acp.PromptResponse{}, turnFailure(err)
	}
	return acp.PromptResponse{StopReason: reason}, nil
}

// Cancel has nothing to do: the SDK ends the context of the running Prompt.
func (*acpAgent) Cancel(context.Context, acp.CancelNotification) error { return nil }

// failure is an error whose message reaches the user as it is.
func failure(message string) *acp.RequestError {
	return &acp.RequestError{Code: acp.NewInternalError(nil).Code, Message: message}
}

// turnFailure is failure, with the parts of a model.Fault as its data.
func turnFailure(err error) error {
	failed := failure(err.Error())
	if f, ok := errors.AsType[*model.Fault](err); ok {
		failed.Data, _ = json.Marshal(Failure{Problem: f.Problem, Advice: f.Advice, Cause: f.Cause}) // strings always encode
	}
	return failed
}

// unsupported refuses the methods of acp.Agent that the agent does not advertise.
type unsupported struct{}

func (unsupported) Authenticate(context.Context, acp.AuthenticateRequest) (acp.AuthenticateResponse, error) {
	return acp.AuthenticateResponse{}, acp.NewMethodNotFound(acp.AgentMethodAuthenticate)
}

func (unsupported) Logout(context.Context, acp.LogoutRequest) (acp.LogoutResponse, error) {
	return acp.LogoutResponse{}, acp.NewMethodNotFound(acp.AgentMethodLogout)
}

func (unsupported) CloseSession(context.Context, acp.CloseSessionRequest) (acp.CloseSessionResponse, error) {
	return acp.CloseSessionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionClose)
}

func (unsupported) DeleteSession(context.Context, acp.DeleteSessionRequest) (acp.DeleteSessionResponse, error) {
	return acp.DeleteSessionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionDelete)
}

func (unsupported) ListSessions(context.Context, acp.ListSessionsRequest) (acp.ListSessionsResponse, error) {
	return acp.ListSessionsResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionList)
}

func (unsupported) SetSessionMode(context.Context, acp.SetSessionModeRequest) (acp.SetSessionModeResponse, error) {
	return acp.SetSessionModeResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionSetMode)
}
