package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/sashabaranov/go-openai"
)

const maxConnectTime = 10 * time.Second

// A toolServer is amux's MCP server.
type toolServer struct {
	address *acp.McpServerHttpInline // nil if there is none
	client  *client.Client           // nil until it has been reached
	offered []tool
}

// tools returns the server's tools. While it cannot be reached there are none, and each turn tries again.
func (s *toolServer) tools(ctx context.Context) []tool {
	if s.address != nil && s.client == nil {
		if err := s.connect(ctx); err != nil {
			slog.Warn("this turn goes on without amux's tools", "error", errors.Join(err, s.close()))
		}
	}
	return s.offered
}

func (s *toolServer) connect(ctx context.Context) (err error) {
	headers := map[string]string{}
	for _, header := range s.address.Headers {
		headers[header.Name] = header.Value
	}
	if s.client, err = client.NewStreamableHttpClient(s.address.Url, transport.WithHTTPHeaders(headers)); err != nil {
		return err
	}
	if err := s.client.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, maxConnectTime)
	defer cancel()
	hello := sdk.InitializeParams{ProtocolVersion: sdk.LATEST_PROTOCOL_VERSION, ClientInfo: sdk.Implementation{Name: "amux", Version: "1"}}
	if _, err := s.client.Initialize(ctx, sdk.InitializeRequest{Params: hello}); err != nil {
		return err
	}
	listed, err := s.client.ListTools(ctx, sdk.ListToolsRequest{})
	if err != nil {
		return err
	}
	for _, t := range listed.Tools {
		definition := openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.InputSchema}
		s.offered = append(s.offered, tool{definition, func(ctx context.Context, arguments json.RawMessage) (string, error) {
			return s.call(ctx, t.Name, arguments)
		}})
	}
	return nil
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
	open := s.client
	s.client, s.offered = nil, nil
	if open == nil {
		return nil
	}
	return open.Close()
}
