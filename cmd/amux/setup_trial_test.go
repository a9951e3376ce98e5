package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"amux/cmd/amux/internal/config"
	"amux/testdata/standin/model"
)

// expectAmux runs amux on input. It must exit with status, having printed each of want in that order.
func expectAmux(t *testing.T, home, input string, status int, args []string, want ...string) string {
	t.Helper()
	command := inOwnHome(home, "amux", args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		t.Fatalf("amux %v: %v, want status %d:\n%s", args, err, status, output)
	}
	rest := string(output)
	for _, text := range want {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("amux %v did not print %q:\n%s", args, text, output)
		}
	}
	return string(output)
}

// startEndpoint serves a scripted model, and beside it the JSON in pages, by path. It returns the base URL.
func startEndpoint(t *testing.T, script func(model.Request) model.Move, pages map[string]string) string {
	scripted := model.Start(script)
	t.Cleanup(scripted.Close)
	target, err := url.Parse(strings.TrimSuffix(scripted.URL, "/v1"))
	if err != nil {
		t.Fatal(err)
	}
	routes := http.NewServeMux()
	routes.Handle("POST /", httputil.NewSingleHostReverseProxy(target))
	for path, page := range pages {
		routes.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) })
	}
	front := httptest.NewServer(routes)
	t.Cleanup(front.Close)
	return front.URL + "/v1"
}

// obedient calls the tool when it is asked to.
func obedient(request model.Request) model.Move {
	if strings.Contains(request.Prompt(), "local_expert_read") && len(request.Results()) == 0 {
		return model.Call("local_expert_read", "{}")
	}
	return model.Text("OK")
}

// refusing is obedient, except to the requests that match.
func refusing(matches func(model.Request) bool, message string) func(model.Request) model.Move {
	return func(request model.Request) model.Move {
		if matches(request) {
			return model.Status(400, message)
		}
		return obedient(request)
	}
}

func TestSetupAndDoctorFailWhereAChatWould(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		script func(model.Request) model.Move
		pages  map[string]string
		want   string
	}{
		"after a tool call": {
			script: refusing(func(r model.Request) bool { return len(r.Results()) > 0 }, "The call lost its signature."),
			want:   "The call lost its signature.",
		},
		"in the second turn": {
			script: refusing(func(r model.Request) bool { return len(r.Messages) > 2 && len(r.Results()) == 0 }, "The answer lost its reasoning."),
			want:   "The answer lost its reasoning.",
		},
		"at the length of a real request": {
			script: refusing(func(r model.Request) bool { return len(r.Text()) > 5000 }, "The request exceeds the available context size."),
			want:   "a larger context",
		},
		"when only one turn fits": {
			script: refusing(func(r model.Request) bool { return len(r.Messages) > 4 }, "The request exceeds the available context size."),
			want:   "a larger context",
		},
		"on Ollama's default context": {
			script: obedient,
			pages:  map[string]string{"/api/ps": `{"models": [{"name": "other:latest", "context_length": 64000}, {"name": "m1:latest", "context_length": 4096}]}`},
			want:   "with OLLAMA_CONTEXT_LENGTH set to",
		},
		"on a small context of llama.cpp": {
			script: obedient,
			pages:  map[string]string{"/v1/models": `{"data": [{"id": "file.gguf", "meta": {"n_ctx": 8192}}]}`},
			want:   "with --ctx-size set to",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home, setup := t.TempDir(), []string{"setup", "--base-url", startEndpoint(t, test.script, test.pages), "--model", "m1"}
			shown := expectAmux(t, home, "", 1, setup, test.want)
			if _, err := os.Stat(config.Path(filepath.Join(home, ".amux"))); err == nil {
				t.Error("the model was saved")
			}
			if strings.Contains(shown, "context") && (strings.Contains(shown, "base URL") || strings.Contains(shown, "send less")) {
				t.Errorf("that advice does not help a small context:\n%s", shown)
			}
			expectAmux(t, home, "", 0, append(setup, "--no-check"))
			expectAmux(t, home, "", 1, []string{"doctor"}, "FAIL  agent builtin", test.want)
		})
	}
}

func TestSetupListsTheEndpointsModels(t *testing.T) {
	t.Parallel()
	listing := func(models string) string {
		retired := refusing(func(r model.Request) bool { return r.Model == "retired" }, "No such model.")
		return startEndpoint(t, retired, map[string]string{"/v1/models": `{"data": [` + models + `]}`})
	}
	none, one, two := listing(""), listing(`{"id": "m1"}`), listing(`{"id": "qwen3:latest"}, {"id": "m1"}`)
	setup := func(baseURL string, flags ...string) []string {
		return append([]string{"setup", "--base-url", baseURL}, flags...)
	}
	expectAmux(t, t.TempDir(), "", 0, setup(none, "--provider", "ollama"), "Trying qwen3", "OLLAMA_CONTEXT_LENGTH")
	expectAmux(t, t.TempDir(), "", 0, setup(one, "--provider", "ollama"), "offers: m1.", "Trying m1")
	expectAmux(t, t.TempDir(), "", 0, setup(two, "--provider", "ollama"), "Trying qwen3...")
	expectAmux(t, t.TempDir(), "", 2, setup(two), "offers: m1, qwen3:latest.", "--model is missing")
	expectAmux(t, t.TempDir(), "", 1, setup(two, "--model", "retired"), `does not list "retired"; it offers m1, qwen3:latest`)

	shown, err := converse(t, t.TempDir(), []string{"setup"},
		"Choose", "custom\r", "Base URL", two+"\r", "API key", "\r", "by number or name", "2\r", "Choose", "\r")
	if err != nil || !strings.Contains(shown, "1  m1") || !strings.Contains(shown, "Trying qwen3:latest") {
		t.Errorf("%v, after:\n%s", err, shown)
	}
}

func TestSetupNamesTheFlagForTheResponsesAPI(t *testing.T) {
	t.Parallel()
	for message, status := range map[string]int{
		"Function tools with reasoning_effort are not supported in /v1/chat/completions. To use function tools, use /v1/responses.": 400,
		"This model is only supported in v1/responses and not in v1/chat/completions.":                                              404,
		"Use the Responses API for this model.": 400,
	} {
		baseURL := startEndpoint(t, func(model.Request) model.Move { return model.Status(status, message) }, nil)
		expectAmux(t, t.TempDir(), "", 1, []string{"setup", "--base-url", baseURL, "--model", "m1"}, "--api responses")
	}
}

func TestSetupDoesNotAdviseTheAPIThatItUses(t *testing.T) {
	t.Parallel()
	baseURL := startEndpoint(t, func(model.Request) model.Move { return model.Status(400, "Cannot POST /v1/responses") }, nil)
	expectAmux(t, t.TempDir(), "", 1, []string{"setup", "--base-url", baseURL, "--model", "m1", "--api", "responses"}, "; check the base URL")
}
