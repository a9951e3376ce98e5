package tools

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	sdk "github.com/mark3labs/mcp-go/mcp"
)

// A connection is one run of a server, from its start until it is ended or dies.
type connection struct {
	life context.Context
	end  context.CancelCauseFunc

	started chan struct{} // closed once the rest is set
	client  *client.Client
	// If the start failed, these say why and when.
	startErr error
	failedAt time.Time

	calls atomic.Int32 // that are under way
	// stuck says that the server has stopped answering. It takes no new call, and ends with its last one.
	stuck atomic.Bool
}

func newConnection(life context.Context) *connection {
	c := &connection{started: make(chan struct{})}
	c.life, c.end = context.WithCancelCause(life)
	return c
}

// spent reports whether the server should be started again.
func (c *connection) spent() bool {
	select {
	case <-c.started:
		if c.startErr != nil {
			return time.Since(c.failedAt) >= retryDelay
		}
		return c.life.Err() != nil || c.stuck.Load()
	default:
		return false
	}
}

// start connects, and returns the server's tools.
func (c *connection) start(s *server) ([]sdk.Tool, error) {
	if err := s.options.Servers.Check(s.name); err != nil {
		return nil, err
	}
	link, err := c.dial(s)
	if err != nil {
		return nil, err
	}
	c.client = client.NewClient(link)
	ctx, cancel := context.WithTimeoutCause(c.life, startTimeout, fmt.Errorf("it did not answer within %v", startTimeout))
	defer cancel()
	amux := sdk.Implementation{Name: "amux", Version: s.options.Version}
	hello := sdk.InitializeParams{ProtocolVersion: sdk.LATEST_PROTOCOL_VERSION, ClientInfo: amux}
	if err = c.client.Start(c.life); err == nil {
		_, err = c.client.Initialize(ctx, sdk.InitializeRequest{Params: hello})
	}
	var listed []sdk.Tool
	if err == nil {
		listed, err = listTools(ctx, c.client, s.config.Tools)
	}
	switch {
	case err == nil:
		return listed, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, err
}

func (c *connection) dial(s *server) (transport.Interface, error) {
	silent := slog.New(slog.DiscardHandler) // the SDK would log what the server said, unmasked
	if s.config.URL != "" {
		link, err := transport.NewStreamableHTTP(expand(s.config.URL),
			transport.WithHTTPHeaders(expandAll(s.config.Headers)),
			transport.WithHTTPMaxMessageBytes(maxMessageBytes), transport.WithHTTPLogger(silent))
		return httpLink{link}, err
	}
	process, err := s.spawn()
	if err != nil {
		return nil, err
	}
	pipes := newServerPipes(c.life, c.end, process)
	link := transport.NewIO(pipes, pipes, nil)
	transport.WithCommandLogger(silent)(link)
	return stdioLink{link}, nil
}

func (c *connection) close() {
	c.end(nil)
	if c.client != nil {
		_ = c.client.Close() // it has ended either way
	}
}

// beginCall counts a call as under way until done is called.
func (c *connection) beginCall() (done func()) {
	c.calls.Add(1)
	return func() {
		if c.calls.Add(-1) == 0 && c.stuck.Load() {
			c.end(errors.New("it has stopped answering"))
		}
	}
}

// responds reports whether the server still answers at all. Newer versions of MCP have no ping.
func (c *connection) responds() bool {
	ctx, cancel := context.WithTimeout(c.life, checkTimeout)
	defer cancel()
	_, err := c.client.ListToolsByPage(ctx, sdk.ListToolsRequest{})
	_, broken := errors.AsType[*transport.Error](err)
	return ctx.Err() == nil && !broken
}
