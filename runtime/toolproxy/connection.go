package toolproxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	sdk "github.com/mark3labs/mcp-go/mcp"
)

// maxMessage is the longest message that a server may send, in bytes.
const maxMessage = 16 << 20

// A connection is one run of a server, from its start until it is ended or dies.
type connection struct {
	life context.Context
	end  context.CancelCauseFunc

	started chan struct{} // closed once the rest is set
	client  *client.Client
	// If the start failed, these say why and when.
	startErr error
	failedAt time.Time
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
		return c.startErr == nil && c.life.Err() != nil || c.startErr != nil && time.Since(c.failedAt) >= retryDelay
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
	hello := sdk.InitializeParams{ProtocolVersion: sdk.LATEST_PROTOCOL_VERSION, ClientInfo: sdk.Implementation{Name: "amux", Version: s.options.Version}}
	if err = c.client.Start(c.life); err == nil {
		_, err = c.client.Initialize(ctx, sdk.InitializeRequest{Params: hello})
	}
	var listed *sdk.ListToolsResult
	if err == nil {
		listed, err = c.client.ListTools(ctx, sdk.ListToolsRequest{})
	}
	switch {
	case err == nil:
		return listed.Tools, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, err
}

func (c *connection) dial(s *server) (transport.Interface, error) {
	silent := slog.New(slog.DiscardHandler) // the SDK would log what the server said, unmasked
	if s.config.URL != "" {
		return transport.NewStreamableHTTP(expand(s.config.URL),
			transport.WithHTTPHeaders(expandAll(s.config.Headers)), transport.WithHTTPMaxMessageBytes(maxMessage), transport.WithHTTPLogger(silent))
	}
	process, err := s.spawn()
	if err != nil {
		return nil, err
	}
	pipes := &stream{ReadWriteCloser: process, end: c.end}
	link := transport.NewIO(pipes, pipes, nil)
	transport.WithCommandLogger(silent)(link)
	return link, nil
}

func (c *connection) close() {
	c.end(nil)
	if c.client != nil {
		_ = c.client.Close() // it has ended either way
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

// A stream is a server's standard input and output. It ends the connection when the server
// exits, stops reading or sends an endless line. The SDK would wait for ever on the last two.
type stream struct {
	io.ReadWriteCloser
	end  context.CancelCauseFunc
	line int // bytes read since the last line break
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.ReadWriteCloser.Read(p)
	if last := bytes.LastIndexByte(p[:n], '\n'); last >= 0 {
		s.line = n - last - 1
	} else if s.line += n; s.line > maxMessage {
		err = fmt.Errorf("it sent a message over %d MiB", maxMessage>>20)
	}
	if err != nil {
		s.end(fmt.Errorf("it has ended (%w)", err))
		return n, io.EOF
	}
	return n, nil
}

func (s *stream) Write(p []byte) (int, error) {
	defer time.AfterFunc(writeTimeout, func() {
		s.end(errors.New("it does not read its input"))
		_ = s.Close()
	}).Stop()
	return s.ReadWriteCloser.Write(p)
}
