package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	sdk "github.com/mark3labs/mcp-go/mcp"

	"amux/runtime/sandbox"
)

const (
	// startTimeout allows for a server that first downloads itself.
	startTimeout = 45 * time.Second
	// endpointTimeout is how long an event stream may take to say where requests go.
	endpointTimeout = 10 * time.Second
	// callTimeout is below the minute after which agents give up on a tool.
	callTimeout  = 50 * time.Second
	checkTimeout = 3 * time.Second
	idleTimeout  = 10 * time.Minute
	// retryDelay keeps a run of many Tasks from waiting for a broken server one after another.
	retryDelay = 5 * time.Second
)

// A server is one entry of the config, and its connection while it has one.
type server struct {
	name    string
	config  ServerConfig
	options ProxyOptions
	life    context.Context
	mask    func(string) string
	spawn   func() (io.ReadWriteCloser, error) // starts its command
	running sync.WaitGroup                     // one for each connection, until it has been closed

	mu      sync.Mutex
	current *connection // nil while the server is stopped
	tools   *toolList   // from the last start that succeeded
	users   int
	idle    *time.Timer // set while it has a connection and no users
}

func newServer(life context.Context, name string, options ProxyOptions) *server {
	config := options.Servers[name]
	s := &server{name: name, config: config, options: options, life: life, mask: maskerOf(config.keys())}
	s.spawn = s.startProcess
	return s
}

// maskerOf masks keys as they are, and as they are written in JSON.
func maskerOf(keys map[string]string) func(string) string {
	escaped := map[string]string{}
	for name, key := range keys {
		quoted := encodeJSON(key)
		escaped[name] = quoted[1 : len(quoted)-1]
	}
	plain, inJSON := sandbox.NewMasker(keys), sandbox.NewMasker(escaped)
	if maps.Equal(keys, escaped) {
		return plain.Mask
	}
	return func(text string) string { return inJSON.Mask(plain.Mask(text)) }
}

// use returns a working connection, and starts the server if need be. release must follow, also after an error.
func (s *server) use(ctx context.Context) (*connection, error) {
	s.mu.Lock()
	s.users++
	if s.idle != nil {
		s.idle.Stop()
		s.idle = nil
	}
	if s.life.Err() != nil {
		s.mu.Unlock()
		return nil, errors.New("amux is stopping")
	}
	if s.current == nil || s.current.spent() {
		c := newConnection(s.life, s.options.Version)
		s.current = c
		s.running.Go(func() { s.serve(c) })
	}
	c := s.current
	s.mu.Unlock()
	select {
	case <-c.started:
		return c, c.startErr
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (s *server) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users--; s.users > 0 || s.current == nil || s.life.Err() != nil {
		return
	}
	s.idle = time.AfterFunc(idleTimeout, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.users == 0 {
			s.current.end(errors.New("it was idle"))
		}
	})
}

// serve starts the server, and closes c once it has ended. It does not depend on
// any caller's context, so one who gives up does not fail the others.
func (s *server) serve(c *connection) {
	defer c.close()
	offer, err := c.start(s)
	if err != nil {
		c.startErr, c.failedAt = errors.New(s.mask(err.Error())), time.Now()
		s.options.Log.Warn().Str("server", s.name).Err(c.startErr).Msg("an MCP server could not be started")
		close(c.started)
		return
	}
	tools := s.adapt(offer)
	s.mu.Lock()
	s.tools = &tools
	s.mu.Unlock()
	close(c.started)
	<-c.life.Done()
}

// close waits for the server to end. Its life must be over.
func (s *server) close() {
	s.mu.Lock()
	if s.idle != nil {
		s.idle.Stop()
	}
	s.mu.Unlock()
	s.running.Wait()
}

// discover makes sure that the server's tools are known.
func (s *server) discover(ctx context.Context) error {
	defer s.release()
	_, err := s.use(ctx)
	if err != nil && ctx.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.tools = nil
	}
	return err
}

func (s *server) listed() toolList {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tools == nil {
		return toolList{}
	}
	return *s.tools
}

var errTimeout = fmt.Errorf("it gave no answer within %v, and may still have acted", callTimeout)

// An outage is a call's failure that lies with the server, and not with what it was asked.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

func (s *server) call(ctx context.Context, tool string, arguments json.RawMessage) (ToolResult, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, errTimeout)
	defer cancel()
	request := sdk.CallToolRequest{Params: sdk.CallToolParams{Name: tool}}
	if len(arguments) > 0 {
		request.Params.Arguments = arguments
	}
	result, err := s.send(ctx, request)
	if errors.Is(err, transport.ErrSessionTerminated) { // the server did not run the call, so it is safe to repeat
		result, err = s.send(ctx, request)
	}
	if _, down := errors.AsType[outage](err); down {
		return ToolResult{}, outage{errors.New(s.mask(err.Error()))}
	} else if err != nil {
		return ToolResult{}, errors.New(s.mask(err.Error()))
	}
	return ToolResult{Text: s.mask(textOf(result)), IsError: result.IsError}, nil
}

// send makes one call. If the server has died or hangs, the next call starts it again.
func (s *server) send(ctx context.Context, request sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	defer s.release()
	c, err := s.use(ctx)
	if err != nil && ctx.Err() != nil && !errors.Is(err, errTimeout) {
		return nil, err
	} else if err != nil {
		return nil, outage{err}
	}
	defer c.beginCall()()
	result, err := c.client.CallTool(ctx, request)
	switch _, broken := errors.AsType[*transport.Error](err); {
	case err != nil && errors.Is(context.Cause(ctx), errTimeout):
		if !c.responds() {
			c.stuck.Store(true)
		}
		return nil, outage{errTimeout}
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case broken:
		c.end(explainLogin(err))
		return nil, outage{fmt.Errorf("%w; it is started again at the next call", context.Cause(c.life))}
	}
	return result, err
}
