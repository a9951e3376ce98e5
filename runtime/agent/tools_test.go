package agent

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"
	"github.com/mark3labs/mcp-go/client"
	sdk "github.com/mark3labs/mcp-go/mcp"
)

func TestAnAgentWithoutHTTPGetsTheRelay(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake("no-http"))
	conn := r.start(Spec{Tools: serveTools(t)})
	opening := r.say(conn, "opening")
	lacks(t, opening, "t0ken")
	var opened struct {
		Params struct{ McpServers []acp.McpServerStdio }
	}
	equal(t, json.Unmarshal([]byte(strings.Split(opening, "\n")[1]), &opened), nil)
	server := opened.Params.McpServers[0]
	equal(t, must(os.Stat(server.Args[1])).Mode().Perm(), 0o600)

	for _, version := range []string{"2025-06-18", sdk.LATEST_PROTOCOL_VERSION} {
		tools := must(client.NewStdioMCPClient(server.Command, nil, server.Args...))
		must(tools.Initialize(t.Context(), sdk.InitializeRequest{Params: sdk.InitializeParams{ProtocolVersion: version}}))
		equal(t, len(must(tools.ListTools(t.Context(), sdk.ListToolsRequest{})).Tools), 2)
		result := must(tools.CallTool(t.Context(), sdk.CallToolRequest{Params: sdk.CallToolParams{Name: "echo", Arguments: object{"text": "你好"}}}))
		equal(t, sdk.GetTextFromContent(result.Content[0]), "echo: 你好 Bearer t0ken")
		equal(t, tools.Close(), nil)
	}
	equal(t, conn.Close(), nil)
	equal(t, exists(server.Args[1]), false)
}
