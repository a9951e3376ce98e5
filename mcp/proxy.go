package mcp

import (
	"context"
	"net/http"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/experts"
	"amux/runtime/tools"
	"amux/runtime/turn"
)

// ToolNames lists amux's own tools, whose names no proxied tool may take.
func ToolNames() (names []string) {
	for _, tool := range (Runtime{}).tools() {
		names = append(names, tool.Tool.Name)
	}
	return names
}

// forwarding returns what serves the tools of an expert's MCP servers, by name.
func (r Runtime) forwarding(proxied []tools.Tool) map[string]server.ServerTool {
	tools := map[string]server.ServerTool{}
	for _, tool := range proxied {
		tool.Definition.Meta = sdk.NewMetaFromMap(map[string]any{agent.ServerKey: tool.Server()})
		tools[tool.Definition.Name] = server.ServerTool{Tool: tool.Definition, Handler: r.forward(tool)}
	}
	return tools
}

func (r Runtime) forward(tool tools.Tool) server.ToolHandlerFunc {
	return func(ctx context.Context, request sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		answer, err := tool.Call(ctx, callerOf(ctx), request.Params.RawArguments)
		if err != nil {
			experts.LogRefusal(r.Log, callerOf(ctx), request.Params.Name, err)
			return result(bounded(refusal.From(err)), true), nil
		}
		const cut = "\n[amux] The rest of this result is too long to pass on. Ask for less."
		text := prefix(answer.Text, maxResult-len(encode(cut)))
		if len(text) < len(answer.Text) {
			text += cut
		}
		out := sdk.NewToolResultText(text)
		out.IsError = answer.IsError
		return out, nil
	}
}

// withCallersTools adds tools to one request. The SDK keeps such tools by session, and
// amux's endpoint has no sessions, so each request gets one that is only its own.
func withCallersTools(mcp *server.MCPServer, find func(turn.Caller) map[string]server.ServerTool) server.HTTPContextFunc {
	return func(ctx context.Context, _ *http.Request) context.Context {
		if find == nil {
			return ctx
		} else if tools := find(callerOf(ctx)); len(tools) > 0 {
			return mcp.WithContext(ctx, requestSession{server.ClientSessionFromContext(ctx), tools})
		}
		return ctx
	}
}

type requestSession struct {
	server.ClientSession
	tools map[string]server.ServerTool
}

func (s requestSession) GetSessionTools() map[string]server.ServerTool { return s.tools }
func (requestSession) SetSessionTools(map[string]server.ServerTool)    {}
