// Package tools runs what an expert may use besides its agent's own tools.
//
//   - A ScriptRunner runs its Skills' scripts in the sandbox (script*.go).
//   - A Proxy offers the tools of its MCP servers, and checks and masks each call (proxy.go, server*.go).
//   - A Machine says what either of those would lack here (machine.go).
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/sandbox"
	"amux/runtime/turn"
)

const (
	// maxTools is how many proxied tools one expert gets. Models refuse more than 128 in all.
	maxTools = 100
	// maxOfferedBytes is how long their definitions may be together: about half of a context of 128,000 tokens.
	maxOfferedBytes = 256 << 10
)

// ProxyOptions are what a Proxy is made of.
type ProxyOptions struct {
	Servers Servers
	Sandbox sandbox.Sandbox
	// Reserved holds the names of amux's own tools, which no proxied tool may have.
	Reserved []string
	Version  string // of amux
	Log      zerolog.Logger
}

// A Proxy starts servers on demand, and stops them when they are idle. It is safe
// for concurrent use. A nil Proxy has no servers.
type Proxy struct {
	options ProxyOptions
	servers map[string]*server
	stop    context.CancelFunc
}

// NewProxy returns a Proxy with no server running. The caller must Close it.
func NewProxy(options ProxyOptions) *Proxy {
	life, stop := context.WithCancel(context.Background())
	p := &Proxy{options: options, servers: map[string]*server{}, stop: stop}
	for name := range options.Servers {
		p.servers[name] = newServer(life, name, options)
	}
	return p
}

// Close stops every server, and waits for it to end.
func (p *Proxy) Close() error {
	p.stop()
	var closing sync.WaitGroup
	for _, s := range p.servers {
		closing.Go(s.close)
	}
	closing.Wait()
	return nil
}

func (p *Proxy) server(name string) *server {
	if p == nil {
		return nil
	}
	return p.servers[name]
}

// Discover learns the tools of these servers, and starts those that it must ask.
// Call it before launching an agent, whose list of tools is then fixed. It returns
// a problem for each server that will lack some or all of its tools.
func (p *Proxy) Discover(ctx context.Context, names []string) (problems []turn.ServerProblem) {
	failures := make([]error, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		if s := p.server(name); s != nil {
			asking.Go(func() { failures[i] = s.discover(ctx) })
		} else {
			failures[i] = Servers{}.Check(name)
		}
	}
	asking.Wait()
	tools, leftOut := p.offered(names)
	offered := map[string]int{}
	for _, tool := range tools {
		offered[tool.server.name]++
	}
	for i, name := range names {
		if failures[i] != nil {
			problems = append(problems, turn.ServerProblem{Server: name, Failure: failures[i].Error()})
		} else if len(leftOut[name]) > 0 {
			problems = append(problems, turn.ServerProblem{Server: name, LeftOut: leftOut[name], Offered: offered[name]})
		}
	}
	return problems
}

// A Tool is a server's tool as agents see it.
type Tool struct {
	// Definition has the name SERVER_TOOL.
	Definition sdk.Tool

	server       *server
	ownName      string
	ownArguments argumentNames
}

// Tools returns what Discover has learnt of these servers. It never waits for one.
func (p *Proxy) Tools(names []string) []Tool {
	tools, _ := p.offered(names)
	return tools
}

// offered also says, for each server, which tools are left out and why.
func (p *Proxy) offered(names []string) (tools []Tool, leftOut map[string][]string) {
	leftOut = map[string][]string{}
	room := maxOfferedBytes
	for _, name := range names {
		s := p.server(name)
		if s == nil {
			continue
		}
		listed := s.listed()
		leftOut[name] = slices.Clone(listed.leftOut)
		if len(tools)+len(listed.tools) > maxTools {
			leftOut[name] = []string{fmt.Sprintf("all %d (an expert may have %d; list those that it needs under tools)",
				len(listed.tools), maxTools)}
			continue
		}
		if listed.bytes > room {
			leftOut[name] = []string{fmt.Sprintf("all %d (an expert's tools may take %d KiB; list those that it needs under tools)",
				len(listed.tools), maxOfferedBytes>>10)}
			continue
		}
		room -= listed.bytes
		for _, tool := range listed.tools {
			same := func(other Tool) bool { return other.Definition.Name == tool.Definition.Name }
			if slices.Contains(p.options.Reserved, tool.Definition.Name) || slices.ContainsFunc(tools, same) {
				leftOut[name] = append(leftOut[name], fmt.Sprintf("%q (another tool is called %s)", tool.ownName, tool.Definition.Name))
			} else {
				tool.Definition.Description += listed.instructions
				listed.instructions = ""
				tools = append(tools, tool)
			}
		}
	}
	return tools, leftOut
}

// A ToolResult is what a tool answered, as text, with the server's keys masked.
type ToolResult struct {
	Text    string
	IsError bool // the tool itself says that it failed
}

// Call runs the tool for an agent whose expert has its server, while that agent's turn lasts.
func (t Tool) Call(ctx context.Context, caller turn.Caller, arguments json.RawMessage) (ToolResult, error) {
	if err := caller.Live(); err != nil {
		return ToolResult{}, err
	}
	switch s := t.server; {
	case caller.Agent == nil || !slices.Contains(caller.Agent.MCPServers, s.name):
		return ToolResult{}, refusal.New(refusal.NotAuthorized, "This expert does not have the server %s. Answer without it.", s.name)
	case !s.config.Members && !caller.HasOwnerAccess():
		return ToolResult{}, refusal.New(refusal.NotAuthorized,
			"Only owners may use the server %s, and this turn is not an owner's. Answer without it, and say so.", s.name)
	}
	ctx, cancel := caller.Within(ctx)
	defer cancel()
	result, err := t.server.call(ctx, t.ownName, t.ownArguments.restore(arguments))
	if _, down := errors.AsType[outage](err); down {
		turn.NoteLack(caller.Life, turn.Lack{Kind: turn.LackedServer, Name: t.server.name, Reason: err.Error()})
	}
	if err != nil {
		return ToolResult{}, refusal.New(refusal.Failed, "The server %s failed: %v.", t.server.name, err)
	}
	return result, nil
}
