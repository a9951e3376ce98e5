//go:build servers

package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"amux/testdata/servers"
)

// The tiny model takes a token for each byte, so this is a small context.
const enoughContext = 32768

var realServers = []struct {
	name    string
	start   func(t *testing.T, context int) (baseURL string)
	setting string
}{
	{"llama.cpp", servers.Llama, "--ctx-size"},
	{"Ollama", servers.Ollama, "OLLAMA_CONTEXT_LENGTH"},
}

// onlyAPI returns a base URL that leads to the server's, and fails the test if
// a model is called at any other path, or if the server refuses a call.
func onlyAPI(t *testing.T, baseURL, path string) string {
	target, err := url.Parse(strings.TrimSuffix(baseURL, "/v1"))
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		if r := response.Request; r.Method == http.MethodPost && strings.HasPrefix(r.URL.Path, "/v1/") && (r.URL.Path != path || response.StatusCode != http.StatusOK) {
			t.Errorf("POST %s was answered %d; want only %s, and 200", r.URL.Path, response.StatusCode, path)
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	return front.URL + "/v1"
}

func TestServersHoldAConversationWithToolCalls(t *testing.T) {
	for _, server := range realServers {
		for api, path := range map[string]string{
			"chat": "/v1/chat/completions", "responses": "/v1/responses", "anthropic": "/v1/messages",
		} {
			t.Run(server.name+"/"+api, func(t *testing.T) {
				baseURL, home := onlyAPI(t, server.start(t, enoughContext), path), t.TempDir()
				expectAmux(t, home, "", 0, []string{"setup", "--base-url", baseURL, "--api", api}, "offers: "+servers.Model, "It called a tool")
				expectAmux(t, home, "", 0, []string{"doctor"}, "called a tool", "context: 32768 tokens", "amux is ready")
				shown := expectAmux(t, home, "Which experts are there?\nAnd now?\n", 0, []string{"chat"}, servers.FirstReply, servers.LaterReply)
				// Another process takes up the stored conversation.
				shown += expectAmux(t, home, "And after a restart?\n", 0, []string{"chat"}, servers.LaterReply)
				if strings.Contains(shown, servers.Thought) || strings.Contains(shown, "tool_call>") {
					t.Errorf("the model's reasoning or markup was shown:\n%s", shown)
				}
			})
		}
	}
}

func TestServersWithASmallContextAreNotReady(t *testing.T) {
	for _, server := range realServers {
		t.Run(server.name, func(t *testing.T) {
			setup, home := []string{"setup", "--base-url", server.start(t, 4096), "--model", servers.Model}, t.TempDir()
			expectAmux(t, home, "", 1, setup, "context of 4096 tokens", server.setting)
			expectAmux(t, home, "", 0, append(setup, "--no-check"))
			expectAmux(t, home, "", 1, []string{"doctor"}, "FAIL  agent builtin context", server.setting)
		})
	}
}

func TestServersDropNothingInSilenceOnTheMessagesAPI(t *testing.T) {
	for _, server := range realServers {
		t.Run(server.name, func(t *testing.T) {
			baseURL, home := strings.TrimSuffix(server.start(t, 4096), "/v1"), t.TempDir()
			expectAmux(t, home, "", 0, []string{"setup", "--base-url", baseURL, "--api", "anthropic", "--model", servers.Model, "--no-check"})
			expectAmux(t, home, strings.Repeat("word ", 2000)+"\n", 0, []string{"chat"}, "error:", "too long")
		})
	}
}
