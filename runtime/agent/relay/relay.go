// Package relay offers amux's tools on standard input and output, for agents
// that have no MCP over HTTP or would show its credential on a command line.
package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"amux/runtime/agent/internal/toolclient"
	"amux/runtime/agent/internal/wire"
)

// maxCalls is how many calls run at once. A model may wait for many Tasks together.
const maxCalls = 32

// Serve relays to the server that the file describes, until in ends or ctx does.
func Serve(ctx context.Context, file string, in io.Reader, out io.Writer) error {
	var target wire.Relay
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &target)
	}
	if err != nil {
		return fmt.Errorf("read the address of amux's tools: %w", err)
	}
	upstream, tools, err := toolclient.Dial(ctx, target.URL, map[string]string{"Authorization": "Bearer " + target.Token})
	if err != nil {
		return fmt.Errorf("reach amux's tools: %w", err)
	}
	defer upstream.Close()

	forward := func(ctx context.Context, call sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		// The rest of a request belongs to the agent's version of the protocol.
		return upstream.CallTool(ctx, sdk.CallToolRequest{Params: sdk.CallToolParams{Name: call.Params.Name, Arguments: call.GetRawArguments()}})
	}
	front := server.NewMCPServer("amux", "1", server.WithToolCapabilities(false))
	for _, tool := range tools {
		front.AddTool(tool, forward)
	}
	stdio := server.NewStdioServer(front)
	server.WithWorkerPoolSize(maxCalls)(stdio)
	if err := stdio.Listen(ctx, in, out); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
