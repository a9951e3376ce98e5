// Package mcp serves amux's tools to agents, over streamable HTTP on loopback.
// It decodes calls and bounds results; the runtime decides what they may do.
package mcp

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/eval"
	"amux/runtime/experts"
	"amux/runtime/task"
	"amux/runtime/turn"
)

// maxBody leaves room for a patch of the largest size, however JSON escapes it.
const maxBody = 26 << 20

// A Server is a port on loopback, and once Serve is called the tools behind it.
type Server struct {
	listener net.Listener
}

// Listen opens the port, so that its URL can be given to the Hub that Serve needs.
func Listen() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	return &Server{listener}, err
}

// URL is where agents reach the tools.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + "/mcp" }

// A Runtime is what the tools call.
type Runtime struct {
	Starter   *task.Starter
	Catalog   *experts.Catalog
	Approvals *approval.Sessions
	Tasks     *task.Runner
	Evaluator *eval.Evaluator
	Log       zerolog.Logger
}

// Serve answers calls until ctx ends.
func (s *Server) Serve(ctx context.Context, version string, runtime Runtime) error {
	return s.serve(ctx, version, endpoint{
		tools: runtime.tools(), evaluates: runtime.Approvals.EvaluationAsked,
		proxied: func(caller turn.Caller) map[string]server.ServerTool {
			if caller.Agent == nil {
				return nil
			}
			return runtime.forwarding(runtime.Starter.Servers.Tools(caller.Agent.MCPServers))
		},
		authenticate: func(token string) (turn.Caller, error) {
			caller, err := runtime.Starter.Authenticate(token)
			experts.LogRefusal(runtime.Log, caller, "the tools", err)
			return caller, err
		},
	})
}

// ServeProbe lists the tools to the agents that probe tries, and refuses every call, until ctx ends.
func (s *Server) ServeProbe(ctx context.Context, version string, probe task.Probe) error {
	tools := Runtime{}.tools()
	for i := range tools {
		tools[i].Handler = func(context.Context, sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return result(failure{refusal.New(refusal.NotAuthorized,
				"amux is only checking that you can call a tool. Answer without it.")}, true), nil
		}
	}
	return s.serve(ctx, version, endpoint{tools: tools, authenticate: probe.Authenticate})
}

// An authenticator returns the caller behind a credential.
type authenticator func(token string) (turn.Caller, error)

// An endpoint is what a Server serves.
type endpoint struct {
	authenticate authenticator
	tools        []server.ServerTool
	// proxied, if set, returns the tools that a caller has besides, by name.
	proxied func(turn.Caller) map[string]server.ServerTool
	// evaluates reports whether an evaluation has been asked for. It is called only in an owner's turn.
	evaluates func(turn.Caller) bool
}

func (s *Server) serve(ctx context.Context, version string, e endpoint) error {
	hooks := &server.Hooks{}
	hooks.AddAfterListTools(e.offer)
	tools := server.NewMCPServer("amux", version, server.WithToolCapabilities(false),
		server.WithRecovery(), server.WithHooks(hooks))
	tools.AddTools(e.tools...)
	// Identity comes with each request, so there is no MCP session to keep or to steal.
	transport := server.NewStreamableHTTPServer(tools,
		server.WithStateLess(true), server.WithDisableStreaming(true), server.WithMaxRequestBodyBytes(maxBody),
		server.WithHTTPContextFunc(withCallersTools(tools, e.proxied)),
		// At its usual level it notes, on the user's screen, each agent that asks for a stream.
		server.WithStreamableHTTPLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))))
	routes := http.NewServeMux()
	routes.Handle("/mcp", e.authenticate.before(transport))

	web := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	if err := web.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (r Runtime) tools() []server.ServerTool {
	return []server.ServerTool{
		{Tool: readTool, Handler: handle(r.Log, turn.Caller.Authorize, granted(r.Approvals, r.read))},
		{Tool: changeTool, Handler: r.notingRefusedPreviews(handle(r.Log, turn.Caller.Authorize, granted(r.Approvals, r.change)))},
		{Tool: runTool, Handler: handle(r.Log, turn.Caller.Live, r.run)},
		{Tool: compareTool, Handler: handle(r.Log, turn.Caller.Live, r.compare)},
		{Tool: waitTool, Handler: handle(r.Log, turn.Caller.Live, r.wait)},
		{Tool: scriptTool, Handler: handle(r.Log, turn.Caller.Live, r.runScript)},
		{Tool: fileTool, Handler: handle(r.Log, turn.Caller.Live, r.sendFile)},
		{Tool: sourceTool, Handler: handle(r.Log, r.isChild, r.readSource)},
		{Tool: reviseTool, Handler: handle(r.Log, r.isChild, r.revise)},
	}
}

type callerKey struct{}

// before ties a request to the turn that is running as it arrives.
func (authenticate authenticator) before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		token, _ := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
		caller, err := authenticate(token)
		if err != nil {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = w.Write(encode(failure{refusal.From(err)}))
			return
		}
		next.ServeHTTP(w, request.WithContext(context.WithValue(request.Context(), callerKey{}, caller)))
	})
}

// callerOf returns the zero Caller, who may do nothing, if there is none.
func callerOf(ctx context.Context) turn.Caller {
	caller, _ := ctx.Value(callerKey{}).(turn.Caller)
	return caller
}
