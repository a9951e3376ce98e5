package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/coder/acp-go-sdk"

	"amux/runtime/agent/builtin"
)

// RelayCommand is the hidden subcommand of amux that runs builtin.Relay on its one argument.
const RelayCommand = "relay"

// EachTurnHeader marks the requests of an agent that lists the tools anew in every
// turn, so that it need be offered only those which that turn may use.
const EachTurnHeader = builtin.EachTurnHeader

// toolServer is the name by which agents know amux's MCP server.
const toolServer = "amux"

// Tools is the address of amux's MCP server, and one launch's credential for it.
type Tools struct{ URL, Token string }

func (t *Tools) overHTTP() []acp.McpServer {
	if t == nil {
		return nil
	}
	bearer := acp.HttpHeader{Name: "Authorization", Value: "Bearer " + t.Token}
	return []acp.McpServer{{Http: &acp.McpServerHttpInline{Type: "http", Name: toolServer, Url: t.URL, Headers: []acp.HttpHeader{bearer}}}}
}

// overRelay keeps the credential in a file, so that the server's description holds no secret.
func (t *Tools) overRelay(dirs folders) ([]acp.McpServer, error) {
	if t == nil {
		return nil, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find amux's own program: %w", err)
	}
	file := filepath.Join(dirs.launch, "relay.json")
	data, err := json.Marshal(builtin.RelayTarget(*t))
	if err == nil {
		err = os.WriteFile(file, data, 0o600)
	}
	return []acp.McpServer{{Stdio: &acp.McpServerStdio{Name: toolServer, Command: self, Args: []string{RelayCommand, file}, Env: []acp.EnvVariable{}}}}, err
}
