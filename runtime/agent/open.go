package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
)

// sessionRequest is the parameters of session/new, session/resume and session/load.
type sessionRequest struct {
	ID      acp.SessionId   `json:"sessionId,omitempty"`
	Cwd     string          `json:"cwd"`
	Servers []acp.McpServer `json:"mcpServers"`
	Meta    acp.Meta        `json:"_meta,omitempty"`
}

// sessionResponse is what the driver needs of their results.
type sessionResponse struct {
	ID      acp.SessionId  `json:"sessionId"`
	Options []configOption `json:"configOptions"`
}

func (c *Conn) open(ctx context.Context, spec Spec) error {
	initialized, err := acp.SendRequest[acp.InitializeResponse](c.rpc, ctx, acp.AgentMethodInitialize,
		acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err != nil {
		return c.explain(err)
	}
	if initialized.ProtocolVersion != acp.ProtocolVersionNumber {
		return c.failure("speaks version %d of ACP, and amux version %d; update the older of the two",
			initialized.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	c.pictures.taken = initialized.AgentCapabilities.PromptCapabilities.Image
	session, err := c.openSession(ctx, initialized.AgentCapabilities, acp.SessionId(spec.Resume))
	if err != nil {
		return err
	}
	c.pictures.inConversation = c.resumed
	c.pictures.learn(c.process.Setup, session.option(modelOption))
	c.about.Models = slices.DeleteFunc(session.option(modelOption).names(spec.Placement.Models), isTwin)
	if c.process.Setup.Preset && len(session.Options) > 0 && len(c.about.Models) == 0 {
		return c.failure("is not logged in, so it has no model; %s", c.process.Setup.Login)
	}
	if models := c.process.Setup.Models; len(models) > 0 {
		c.about.Models = models
	}
	if info := initialized.AgentInfo; info != nil {
		c.about.Name, c.about.Version = c.process.secrets.quote(info.Name), c.process.secrets.quote(info.Version)
	}
	if err := c.choose(ctx, session.option(modeOption), modeOption, c.process.Setup.Mode); err != nil {
		return err
	}
	return c.choose(ctx, session.option(modelOption), modelOption, c.process.Setup.Model)
}

func (c *Conn) openSession(ctx context.Context, capabilities acp.AgentCapabilities, earlier acp.SessionId) (sessionResponse, error) {
	setup := c.process.Setup
	request := sessionRequest{ID: earlier, Cwd: setup.Cwd, Meta: setup.Meta}
	servers := setup.Servers
	if !capabilities.McpCapabilities.Http && setup.Stdio != nil {
		servers = setup.Stdio
	}
	request.Servers = append([]acp.McpServer{}, servers...) // null is not a list
	for _, method := range []struct {
		name    string
		offered bool
	}{
		{acp.AgentMethodSessionResume, capabilities.SessionCapabilities.Resume != nil},
		{acp.AgentMethodSessionLoad, capabilities.LoadSession}, // its replay comes outside any turn, and is dropped
	} {
		if earlier == "" || !method.offered {
			continue
		}
		session, err := acp.SendRequest[sessionResponse](c.rpc, ctx, method.name, request)
		if err == nil {
			c.id, c.resumed = earlier, true
			return session, nil
		}
		c.log.Warn().Str("method", method.name).Str("reason", c.reason(err)).Msg("the agent could not continue the conversation")
	}
	request.ID = ""
	session, err := acp.SendRequest[sessionResponse](c.rpc, ctx, acp.AgentMethodSessionNew, request)
	if err != nil {
		return session, c.explain(err)
	}
	c.id = session.ID
	return session, nil
}

// The categories of the options that amux sets.
const (
	modeOption  = "mode"
	modelOption = "model"
)

// maxChoicesNamed bounds the choices in a message: some agents know hundreds of models.
const maxChoicesNamed = 12

// About is what an agent says of itself. It may leave any of it out.
type About struct {
	Name, Version string
	Models        []string // as config.yaml names them
}

// A configOption is a setting of an agent's session.
type configOption struct {
	ID       acp.SessionConfigId `json:"id"`
	Category string              `json:"category"`
	Current  any                 `json:"currentValue"` // a string, unless the option is a switch
	Choices  []choice            `json:"options"`
}

// A choice is a value, or a group of them.
type choice struct {
	Value string   `json:"value"`
	Group []choice `json:"options"`
}

// option finds the agent's model or mode option, whatever it calls it.
func (r sessionResponse) option(category string) configOption {
	for _, option := range r.Options {
		if option.Category == category || option.ID == acp.SessionConfigId(category) {
			return option
		}
	}
	return configOption{ID: acp.SessionConfigId(category)}
}

func (o configOption) values() []string {
	var values []string
	for _, choice := range o.Choices {
		values = append(values, choice.Value)
		for _, member := range choice.Group {
			values = append(values, member.Value)
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}

// valueFor finds the agent's own word for name. OpenCode puts a model's provider
// in front, as in openai/m1, and Qwen Code behind, as in m1(openai).
func (o configOption) valueFor(name string) string {
	values := o.values()
	qualified := slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		_, unprefixed, _ := strings.Cut(value, "/")
		return unprefixed != name && !strings.HasPrefix(value, name+"(")
	})
	if len(qualified) != 1 || slices.Contains(values, name) {
		return name
	}
	return qualified[0]
}

// names returns the values, each as configured calls it if it does.
func (o configOption) names(configured []string) []string {
	names := o.values()
	for _, name := range configured {
		if i := slices.Index(names, o.valueFor(name)); i >= 0 {
			names[i] = name
		}
	}
	return names
}

func (c *Conn) choose(ctx context.Context, option configOption, category, value string) error {
	if value == "" || c.process.Setup.Preset && option.Current == option.valueFor(value) {
		return nil // setting an option is slow in a preset, even to its current value
	}
	err := c.rpc.SendRequestNoResult(ctx, acp.AgentMethodSessionSetConfigOption,
		acp.SetSessionConfigOptionValueId{SessionId: c.id, ConfigId: option.ID, Value: acp.SessionConfigValueId(option.valueFor(value))})
	if category == modelOption && isUnknownMethod(err) { // Gemini CLI and Kiro have only the older method
		err = c.rpc.SendRequestNoResult(ctx, "session/set_model", map[string]string{"sessionId": string(c.id), "modelId": value})
		if isUnknownMethod(err) {
			return c.failure("cannot be told which model to use; remove models from its entry in config.yaml, and pass the model in command")
		}
	}
	switch {
	case err == nil:
		return nil
	case !c.Alive():
		return c.explain(err)
	}
	remedy := "correct the agent's entry in config.yaml"
	if offered := slices.DeleteFunc(option.values(), isTwin); len(offered) > 0 {
		remedy += ", choosing from " + c.process.secrets.quote(strings.Join(offered[:min(len(offered), maxChoicesNamed)], ", "))
	}
	return c.failure("does not accept the %s %q (%s); %s", category, value, c.reason(err), remedy)
}

func isUnknownMethod(err error) bool {
	refused, ok := errors.AsType[*acp.RequestError](err)
	return ok && refused.Code == acp.NewMethodNotFound("").Code
}
