package mcp

import (
	"context"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"amux/runtime/tools"
	"amux/runtime/turn"
)

// BenchmarkProxy calls one tool of a loopback server in turns: directly, and through amux's endpoint.
func BenchmarkProxy(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	docs := server.NewMCPServer("docs", "1")
	docs.AddTool(sdk.NewTool("search"), func(context.Context, sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return sdk.NewToolResultText("found"), nil
	})
	upstream := httptest.NewServer(server.NewStreamableHTTPServer(docs, server.WithStateLess(true)))
	defer upstream.Close()
	proxy, names := tools.NewProxy(tools.ProxyOptions{Servers: tools.Servers{"docs": {URL: upstream.URL,
		Members: true}}}), []string{"docs"}
	defer proxy.Close()
	proxy.Discover(b.Context(), names)

	amux, err := Listen()
	check(err)
	go func() {
		_ = amux.serve(b.Context(), "1", endpoint{
			authenticate: func(string) (turn.Caller, error) {
				return turn.Caller{Life: b.Context(), Agent: &turn.AgentInfo{MCPServers: names}}, nil
			},
			proxied: func(turn.Caller) map[string]server.ServerTool { return Runtime{}.forwarding(proxy.Tools(names)) },
		})
	}()
	timer := func(url, tool string) func() time.Duration {
		c, err := client.NewStreamableHttpClient(url)
		check(err)
		b.Cleanup(func() { _ = c.Close() })
		_, err = c.Initialize(b.Context(), sdk.InitializeRequest{})
		check(err)
		return func() time.Duration {
			began := time.Now()
			result, err := c.CallTool(b.Context(), sdk.CallToolRequest{Params: sdk.CallToolParams{Name: tool}})
			if check(err); result.IsError {
				b.Fatal(result.Content)
			}
			return time.Since(began)
		}
	}
	direct, proxied := timer(upstream.URL, "search"), timer(amux.URL(), "docs_search")
	var added time.Duration
	for b.Loop() {
		added += proxied() - direct()
	}
	b.ReportMetric(added.Seconds()*1000/float64(b.N), "ms-added")
}
