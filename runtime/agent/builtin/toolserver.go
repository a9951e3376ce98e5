package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"

	"github.com/coder/acp-go-sdk"
	"github.com/mark3labs/mcp-go/client"
	sdk "github.com/mark3labs/mcp-go/mcp"

	"amux/runtime/agent/internal/toolclient"
	"amux/runtime/agent/internal/wire"
)

// A toolServer is amux's MCP server.
type toolServer struct {
	address *acp.McpServerHttpInline // nil if there is none
	client  *client.Client           // nil until it has been reached
}

// tools returns the server's tools for this turn, which depend on who sent its message.
// While the server cannot be reached there are none, and each turn tries again.
func (s *toolServer) tools(ctx context.Context) (offered []tool) {
	if s.address == nil {
		return nil
	}
	listed, err := s.list(ctx)
	if err != nil {
		slog.Warn("this turn goes on without amux's tools", "error", err)
	}
	for _, t := range listed {
		offered = append(offered, tool{definition{t.Name, t.Description, encode(t.InputSchema)}, func(ctx context.Context, arguments json.RawMessage) (string, error) {
			return s.call(ctx, t.Name, arguments)
		}, maxRunTime})
	}
	return offered
}

func (s *toolServer) list(ctx context.Context) (listed []sdk.Tool, err error) {
	if s.client != nil {
		return toolclient.List(ctx, s.client)
	}
	headers := map[string]string{wire.EachTurnHeader: "true"}
	for _, header := range s.address.Headers {
		headers[header.Name] = header.Value
	}
	s.client, listed, err = toolclient.Dial(ctx, s.address.Url, headers)
	return listed, err
}

// call returns the result's text. A refusal says in its own text that it is one.
func (s *toolServer) call(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	result, err := s.client.CallTool(ctx, sdk.CallToolRequest{Params: sdk.CallToolParams{Name: name, Arguments: arguments}})
	if err != nil {
		return "", fmt.Errorf("amux did not take the call: %w", err)
	}
	var parts []string
	for _, content := range result.Content {
		parts = append(parts, sdk.GetTextFromContent(content))
	}
	return strings.Join(parts, "\n"), nil
}

func (s *toolServer) close() error {
	if s.client == nil {
		return nil
	}
	return s.client.Close()
}
