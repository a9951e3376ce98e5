package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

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
