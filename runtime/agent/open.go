package agent

import (
	"context"
	"slices"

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
		return c.failure("speaks version %d of ACP, and amux version %d; update the older of the two", initialized.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	c.pictures.taken = initialized.AgentCapabilities.PromptCapabilities.Image
	session, err := c.openSession(ctx, initialized.AgentCapabilities, acp.SessionId(spec.Resume))
	if err != nil {
		return err
	}
	c.pictures.held = c.resumed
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
