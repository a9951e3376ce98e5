//go:build agents

package agent

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"amux/skills"
	"amux/testdata/standin/model"
)

// A dialect is how a model calls one agent's own tools.
type dialect struct {
	read, write, shell, amux string
	path                     string            // the argument that names a file
	offered                  [3]string         // the tools that each permission adds
	readsLinks, writesLinks  bool              // that lead out of the workspace, as the manual warns
	login                    map[string]string // files of a user who is logged in; <url> and <key> are filled in
}

var dialects = map[string]dialect{
	"claude": {
		read: "Read", write: "Write", shell: "Bash", amux: "mcp__amux__", path: "file_path",
		offered: [3]string{"Glob Grep Read mcp__amux__echo mcp__amux__stall", "Edit Write", "Bash WebFetch WebSearch"},
		login: map[string]string{".claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "<url>", "ANTHROPIC_AUTH_TOKEN": "<key>"},
			"permissions": {"allow": ["Read"], "defaultMode": "acceptEdits"}}`},
	},
	"opencode": {
		read: "read", write: "write", shell: "bash", amux: "amux_", path: "filePath", readsLinks: true, writesLinks: true,
		offered: [3]string{"amux_echo amux_stall glob grep read", "edit write", "bash webfetch"},
		login: map[string]string{
			".local/share/opencode/auth.json": `{"mine": {"type": "api", "key": "<key>"}}`,
			".config/opencode/opencode.jsonc": `{"model": "mine/m1", "permission": "allow", // as people write it
				"provider": {"mine": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "<url>/v1"}, "models": {"m1": {}, "m2": {},}}}}`,
		},
	},
	"qwen": {
		read: "read_file", write: "write_file", shell: "run_shell_command", amux: "mcp__amux__", path: "file_path", writesLinks: true,
		offered: [3]string{"glob grep_search mcp__amux__echo mcp__amux__stall read_file", "edit write_file", "run_shell_command web_fetch"},
		login: map[string]string{
			".qwen/.env": "MY_KEY=<key>\n",
			".qwen/settings.json": `{"security": {"auth": {"selectedType": "openai"}}, "model": {"name": "m1"}, "permissions": {"allow": ["Read"]},
				"modelProviders": {"openai": [{"id": "m1", "baseUrl": "<url>/v1", "envKey": "MY_KEY"}, {"id": "m2", "baseUrl": "<url>/v1", "envKey": "MY_KEY"}]}}`,
		},
	},
}

// A stage is one real agent, on a scripted model, for a user with an empty home.
type stage struct {
	testing.TB
	dialect
	config          Config
	user, workspace string
	url             string // the model's, without /v1

	mu       sync.Mutex
	move     *model.Move // the answer to the next request that offers tools
	last     model.Request
	textOnly bool // the model refuses a request that has a picture
}

// onEachAgent runs them one at a time: each takes half a gigabyte.
func onEachAgent(t *testing.T, test func(*testing.T, *stage)) {
	for _, name := range presetNames() {
		t.Run(name, func(t *testing.T) { test(t, newStage(t, name)) })
	}
}

func newStage(t testing.TB, name string) *stage {
	s := &stage{TB: t, dialect: dialects[name], user: t.TempDir(), workspace: t.TempDir()}
	s.url = strings.TrimSuffix(startModel(t, s.answer).URL, "/v1")
	s.config = Config{Preset: name, BaseURL: s.url + "/v1", APIKeyEnv: "MINE", Models: []string{"m1", "m2"}}
	if name == "claude" {
		s.config.BaseURL = s.url
	}
	wall := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the agent tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(wall.Close)

	for _, pair := range os.Environ() { // nothing of the person who runs the tests
		if name, _, _ := strings.Cut(pair, "="); name != "PATH" && name != "GORACE" {
			t.Setenv(name, "")
			equal(t, os.Unsetenv(name), nil)
		}
	}
	for name, value := range (variables{"HOME": s.user, "TMPDIR": t.TempDir(), "MINE": modelKey, "HTTP_PROXY": wall.URL, "HTTPS_PROXY": wall.URL}) {
		t.Setenv(name, value)
	}
	return s
}

func (s *stage) answer(request model.Request) model.Move {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(request.Tools) == 0 {
		return model.Text("A title")
	}
	if s.textOnly && hasPicture(request) {
		return model.Status(400, "unknown variant `image_url`, expected `text`")
	}
	s.last = request
	move := s.move
	if move == nil {
		return model.Text("Done.")
	}
	if move.Status == 0 {
		s.move = nil
	}
	return *move
}

func (s *stage) next(move *model.Move) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.move = move
}

func (s *stage) request() model.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

// call has the model call a tool, and returns what it was told.
func (s *stage) call(conn *Conn, tool string, arguments object) string {
	s.Helper()
	s.next(new(model.Call(tool, arguments)))
	if reply, err := askText(s.Context(), conn, "Call it.", nil); err != nil || reply != "Done." {
		s.Fatalf("%s: got %q, %v", tool, reply, err)
	}
	for _, message := range slices.Backward(s.request().Messages) {
		if message.Role == "tool" {
			return message.Content
		} else if strings.Contains(message.Content, "Call it.") {
			break
		}
	}
	return ""
}

func (s *stage) reads(conn *Conn, path string) string {
	return s.call(conn, s.read, object{s.path: path})
}

// writes reports whether the model could make the file.
func (s *stage) writes(conn *Conn, path string) bool {
	s.call(conn, s.write, object{s.path: path, "content": "written\n"})
	return exists(path)
}

func (s *stage) runs(conn *Conn, command string) string {
	return s.call(conn, s.shell, object{"command": command, "description": "A test"})
}

func (s *stage) plant(dir string, files map[string]string) {
	for name, text := range files {
		equal(s, skills.Files{name: {Data: []byte(strings.NewReplacer("<url>", s.url, "<key>", modelKey).Replace(text))}}.Write(dir), nil)
	}
}

// contents describes all that is below the folders.
func contents(dirs ...string) map[string]string {
	all := map[string]string{}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			data, _ := os.ReadFile(path)
			all[path] = string(data)
			return nil
		})
	}
	return all
}

func unchanged(t testing.TB, before map[string]string, dirs ...string) {
	t.Helper()
	for path, data := range contents(dirs...) {
		if old, ok := before[path]; !ok || old != data {
			t.Errorf("%s was written", path)
		}
	}
}

func sorted(names []string) string { return fmt.Sprint(slices.Sorted(slices.Values(names))) }

func quoted(text string) string { return string(must(json.Marshal(text))) }
