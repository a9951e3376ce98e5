package tools

import (
	"cmp"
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
	self sdk.Implementation // how amux introduces itself

	started chan struct{} // closed once the rest is set
	client  *client.Client
	// If the start failed, these say why and when.
	startErr error
	failedAt time.Time

	calls atomic.Int32 // that are under way
	// stuck says that the server has stopped answering. It takes no new call, and ends with its last one.
	stuck atomic.Bool
}

func newConnection(life context.Context, version string) *connection {
	c := &connection{started: make(chan struct{}), self: sdk.Implementation{Name: "amux", Version: version}}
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

// A dialect is one way to speak to a server.
type dialect struct {
	version string
	// dial returns a link that lasts for life, and that calls lost if the server goes away.
	dial func(life context.Context, lost context.CancelCauseFunc) (transport.Interface, error)
}

// dialects returns them in the order to try. The handshake of 2025 comes first, because
// many servers crash on the request with which later versions begin, or never answer it.
func (s *server) dialects() []dialect {
	const older, newest = sdk.LATEST_LEGACY_PROTOCOL_VERSION, sdk.LATEST_PROTOCOL_VERSION
	if s.config.URL == "" {
		return []dialect{{older, s.dialProcess}, {newest, s.dialProcess}}
	}
	return []dialect{{older, s.dialHTTP}, {newest, s.dialHTTP}, {older, s.dialEventStream}}
}

// start connects, and returns what the server offers.
func (c *connection) start(s *server) (catalog, error) {
	if err := s.options.Servers.Check(s.name); err != nil {
		return catalog{}, err
	}
	tooSlow := fmt.Errorf("it did not answer within %v", startTimeout)
	defer time.AfterFunc(startTimeout, func() { c.end(tooSlow) }).Stop()
	instructions, err := c.negotiate(s.dialects())
	var offer catalog
	if err == nil {
		offer, err = listTools(c.life, c.client, s.config.Tools)
	}
	if err != nil {
		return catalog{}, cmp.Or(context.Cause(c.life), explainLogin(err))
	}
	offer.instructions = instructions
	return offer, nil
}

// negotiate opens the connection in the first dialect that the server takes.
func (c *connection) negotiate(dialects []dialect) (instructions string, err error) {
	var first error
	for _, d := range dialects {
		if instructions, err = c.open(d); err == nil || c.life.Err() != nil || wantsLogin(err) {
			return instructions, err
		}
		first = cmp.Or(first, err)
	}
	if errors.Is(first, transport.ErrLegacySSEServer) { // any 4xx, so it says nothing of the cause
		return "", fmt.Errorf("it refuses streamable HTTP, and gives no event stream (%w); check its url and headers", err)
	}
	return "", first
}

// open makes one handshake, on a link of its own. If that fails, the connection can still make another.
func (c *connection) open(d dialect) (instructions string, err error) {
	life, end := context.WithCancelCause(c.life)
	var opened atomic.Bool
	link, err := d.dial(life, func(cause error) {
		if end(cause); opened.Load() {
			c.end(cause)
		}
	})
	if err != nil {
		end(err)
		return "", err
	}
	peer := client.NewClient(link)
	var hello *sdk.InitializeResult
	if err = peer.Start(life); err == nil {
		params := sdk.InitializeParams{ProtocolVersion: d.version, ClientInfo: c.self}
		hello, err = peer.Initialize(life, sdk.InitializeRequest{Params: params})
	}
	opened.Store(err == nil)
	if err = cmp.Or(context.Cause(life), err); err != nil {
		end(err)
		_ = peer.Close() // it has failed either way
		return "", err
	}
	c.client = peer
	return hello.Instructions, nil
}

func wantsLogin(err error) bool {
	_, wants := errors.AsType[*transport.AuthorizationRequiredError](err)
	return wants
}

// explainLogin gives a server's 401 its next step, and returns any other error as it is.
func explainLogin(err error) error {
	if !wantsLogin(err) {
		return err
	}
	return errors.New("it wants a valid token, and amux cannot log in with OAuth; " +
		`put a token in its headers in config.yaml, as in {Authorization: "Bearer ${TOKEN}"}`)
}

// silent is the SDK's log, which would hold what the server said, unmasked.
var silent = slog.New(slog.DiscardHandler)

func (s *server) dialProcess(life context.Context, lost context.CancelCauseFunc) (transport.Interface, error) {
	process, err := s.spawn()
	if err != nil {
		return nil, err
	}
	pipes := newServerPipes(life, lost, process)
	link := transport.NewIO(pipes, pipes, nil)
	transport.WithCommandLogger(silent)(link)
	return stdioLink{link}, nil
}

func (s *server) dialHTTP(context.Context, context.CancelCauseFunc) (transport.Interface, error) {
	link, err := transport.NewStreamableHTTP(expand(s.config.URL),
		transport.WithHTTPHeaders(expandAll(s.config.Headers)),
		transport.WithHTTPMaxMessageBytes(maxMessageBytes), transport.WithHTTPLogger(silent))
	return httpLink{link}, err
}

// dialEventStream speaks MCP's transport of 2024. The SDK posts only to the stream's own origin.
func (s *server) dialEventStream(_ context.Context, lost context.CancelCauseFunc) (transport.Interface, error) {
	link, err := transport.NewSSE(expand(s.config.URL), transport.WithHeaders(expandAll(s.config.Headers)),
		transport.WithEndpointTimeout(endpointTimeout), transport.WithResponseTimeout(2*callTimeout),
		transport.WithMaxMessageBytes(maxMessageBytes), transport.WithSSELogger(silent))
	if err != nil {
		return nil, err
	}
	link.SetConnectionLostHandler(func(err error) { lost(fmt.Errorf("its event stream has ended (%w)", err)) })
	return streamLink{link}, nil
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
