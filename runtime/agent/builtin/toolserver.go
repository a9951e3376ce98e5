package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"amux/runtime/agent/model"
)

// A toolServer is amux's MCP server.
type toolServer struct {
	address *acp.McpServerHttpInline // nil if there is none
	client  *client.Client           // nil until it has been reached
	reply   string                   // what the last result had under ReplyKey, until it is taken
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
		schema, _ := json.Marshal(t.InputSchema) // it has just been JSON
		described := model.Tool{Name: t.Name, Description: t.Description, Parameters: schema}
		call := func(ctx context.Context, arguments json.RawMessage) (string, error) {
			return s.call(ctx, t.Name, arguments)
		}
		var from string
		if t.Meta != nil {
			from, _ = t.Meta.AdditionalFields[ServerKey].(string)
		}
		offered = append(offered, tool{Tool: described, run: call, timeout: maxRunTime, server: from})
	}
	return offered
}

func (s *toolServer) list(ctx context.Context) (listed []sdk.Tool, err error) {
	if s.client != nil {
		return listTools(ctx, s.client)
	}
	headers := map[string]string{EachTurnHeader: "true"}
	for _, header := range s.address.Headers {
		headers[header.Name] = header.Value
	}
	s.client, listed, err = dialTools(ctx, s.address.Url, headers)
	return listed, err
}

// call returns the result's text. A refusal says in its own text that it is one.
func (s *toolServer) call(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	result, err := s.client.CallTool(ctx, sdk.CallToolRequest{Params: sdk.CallToolParams{Name: name, Arguments: arguments}})
	if err != nil {
		return "", fmt.Errorf("amux did not take the call: %w", err)
	}
	if result.Meta != nil {
		s.reply, _ = result.Meta.AdditionalFields[ReplyKey].(string)
	}
	var parts []string
	for _, content := range result.Content {
		parts = append(parts, sdk.GetTextFromContent(content))
	}
	return strings.Join(parts, "\n"), nil
}

func (s *toolServer) takeReply() (reply string) {
	reply, s.reply = s.reply, ""
	return reply
}

func (s *toolServer) close() error {
	if s.client == nil {
		return nil
	}
	return s.client.Close()
}

const maxConnectTime = 10 * time.Second

// dialTools connects to amux's MCP server, and returns its tools.
// ctx bounds the start, not the client's life.
func dialTools(ctx context.Context, url string, headers map[string]string) (*client.Client, []sdk.Tool, error) {
	c, err := client.NewStreamableHttpClient(url, transport.WithHTTPHeaders(headers))
	if err != nil {
		return nil, nil, err
	}
	tools, err := greet(ctx, c)
	if err != nil {
		return nil, nil, errors.Join(err, c.Close())
	}
	return c, tools, nil
}

func greet(ctx context.Context, c *client.Client) ([]sdk.Tool, error) {
	if err := c.Start(context.WithoutCancel(ctx)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, maxConnectTime)
	defer cancel()
	hello := sdk.InitializeParams{ProtocolVersion: sdk.LATEST_PROTOCOL_VERSION, ClientInfo: sdk.Implementation{Name: "amux", Version: "1"}}
	if _, err := c.Initialize(ctx, sdk.InitializeRequest{Params: hello}); err != nil {
		return nil, err
	}
	return listTools(ctx, c)
}

// listTools returns the tools that the server offers now.
func listTools(ctx context.Context, c *client.Client) ([]sdk.Tool, error) {
	ctx, cancel := context.WithTimeout(ctx, maxConnectTime)
	defer cancel()
	listed, err := c.ListTools(ctx, sdk.ListToolsRequest{})
	if err != nil {
		return nil, err
	}
	return listed.Tools, nil
}

// maxRelayedCalls is how many calls run at once. A model may wait for many Tasks together.
const maxRelayedCalls = 32

// Relay offers amux's tools over stdio, for agents that have no MCP over HTTP or would show its
// credential on a command line. The file holds a RelayTarget. It runs until in ends or ctx does.
func Relay(ctx context.Context, file string, in io.Reader, out io.Writer) error {
	var target RelayTarget
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &target)
	}
	if err != nil {
		return fmt.Errorf("read the address of amux's tools: %w", err)
	}
	upstream, tools, err := dialTools(ctx, target.URL, map[string]string{"Authorization": "Bearer " + target.Token})
	if err != nil {
		return fmt.Errorf("reach amux's tools: %w", err)
	}
	defer upstream.Close()

	forward := func(ctx context.Context, call sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		// The rest of a request belongs to the agent's version of the protocol.
		params := sdk.CallToolParams{Name: call.Params.Name, Arguments: call.GetRawArguments()}
		return upstream.CallTool(ctx, sdk.CallToolRequest{Params: params})
	}
	front := server.NewMCPServer("amux", "1", server.WithToolCapabilities(false))
	for _, tool := range tools {
		front.AddTool(tool, forward)
	}
	stdio := server.NewStdioServer(front)
	server.WithWorkerPoolSize(maxRelayedCalls)(stdio)
	if err := stdio.Listen(ctx, in, out); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
