// Package toolclient connects to amux's MCP server, for the built-in agent and the relay.
package toolclient

import (
	"context"
	"errors"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	sdk "github.com/mark3labs/mcp-go/mcp"
)

const maxConnectTime = 10 * time.Second

// Dial returns a client and the server's tools. ctx bounds the start, not the client's life.
func Dial(ctx context.Context, url string, headers map[string]string) (*client.Client, []sdk.Tool, error) {
	c, err := client.NewStreamableHttpClient(url, transport.WithHTTPHeaders(headers))
	if err != nil {
		return nil, nil, err
	}
	tools, err := start(ctx, c)
	if err != nil {
		return nil, nil, errors.Join(err, c.Close())
	}
	return c, tools, nil
}

func start(ctx context.Context, c *client.Client) ([]sdk.Tool, error) {
	if err := c.Start(context.WithoutCancel(ctx)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, maxConnectTime)
	defer cancel()
	hello := sdk.InitializeParams{ProtocolVersion: sdk.LATEST_PROTOCOL_VERSION, ClientInfo: sdk.Implementation{Name: "amux", Version: "1"}}
	if _, err := c.Initialize(ctx, sdk.InitializeRequest{Params: hello}); err != nil {
		return nil, err
	}
	return List(ctx, c)
}

// List returns the tools that the server offers now.
func List(ctx context.Context, c *client.Client) ([]sdk.Tool, error) {
	ctx, cancel := context.WithTimeout(ctx, maxConnectTime)
	defer cancel()
	listed, err := c.ListTools(ctx, sdk.ListToolsRequest{})
	if err != nil {
		return nil, err
	}
	return listed.Tools, nil
}
