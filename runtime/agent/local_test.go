package agent

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/acp-go-sdk"
	"github.com/mark3labs/mcp-go/client"
	sdk "github.com/mark3labs/mcp-go/mcp"

	"amux/gitops/refusal"
	"amux/skills"
)

func (r *rig) launchFolders() int {
	return len(must(os.ReadDir(filepath.Join(r.home, launchesDir))))
}

func expert() Spec {
	return Spec{
		Instructions: "Review the change.\n",
		Skills:       []skills.Skill{{Name: "locks", Description: "Spots\ndeadlocks."}},
		Files: skills.Files{
			"prompt.md":             {Data: []byte("Review the change.\n")},
			"skills/locks/SKILL.md": {Data: []byte("Take locks in one order.\n")},
		},
	}
}

func TestEachLaunchHasItsOwnCopy(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake())
	var prompts []string
	for range 2 {
		conn := r.start(expert())
		first, dir := r.say(conn, "hello"), r.say(conn, "env AMUX_PROFILE_DIR")
		contains(t, first, "Review the change.", "Spots deadlocks.", dir+"/skills/locks/SKILL.md", "\n\nhello")
		equal(t, r.say(conn, "again"), "again")
		prompts = append(prompts, strings.ReplaceAll(first, dir, ""))

		newRigWith(t, LocalOptions{Home: r.home}) // another amux must not sweep it away
		equal(t, string(must(os.ReadFile(dir+"/prompt.md"))), "Review the change.\n")
		equal(t, os.WriteFile(dir+"/prompt.md", nil, 0o600), nil)
		equal(t, os.Chmod(dir+"/skills", 0o500), nil)
		equal(t, conn.Close(), nil)
		equal(t, r.launchFolders(), 0)
	}
	equal(t, prompts[0], prompts[1])
}

func TestOnlyASessionKeepsItsWorkspace(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake())
	for _, task := range []bool{true, false} {
		conn := r.start(Spec{Task: task})
		dir := r.say(conn, "env PWD")
		equal(t, conn.Close(), nil)
		equal(t, exists(dir), !task)
		equal(t, r.Forget("s1"), nil)
		equal(t, exists(dir), false)
	}
	for _, session := range []string{"", ".", "..", "a/b"} {
		equal(t, r.Forget(session) != nil, true)
	}
}

func TestEnvironment(t *testing.T) {
	for _, name := range []string{"BOT", "AMUX_JOIN_TOKEN", "OTHERS", "OWN", "PLAIN"} {
		t.Setenv(name, "inherited")
	}
	config := fake()
	config.APIKeyEnv, config.Env = "OWN", map[string]string{"EXTRA": "given", "AMUX_SESSION_ID": "other"}
	r := newRigWith(t, LocalOptions{Home: t.TempDir(), Secrets: []string{"BOT"}, Agents: map[string]Config{"a": config, "b": {APIKeyEnv: "OTHERS"}}})
	conn := r.start(Spec{})
	for name, want := range map[string]string{
		"BOT": "", "AMUX_JOIN_TOKEN": "", "OTHERS": "", "OWN": "inherited", "PLAIN": "inherited", "EXTRA": "given", "AMUX_SESSION_ID": "s1",
	} {
		equal(t, name+"="+r.say(conn, "env "+name), name+"="+want)
	}
}

// lifeline returns a FIFO, and a function that waits until all its writers have died.
func lifeline(t *testing.T) (string, func()) {
	path := filepath.Join(t.TempDir(), "fifo")
	equal(t, syscall.Mkfifo(path, 0o600), nil)
	fd := must(syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0))
	equal(t, syscall.SetNonblock(fd, false), nil)
	reader := os.NewFile(uintptr(fd), path)
	return path, func() {
		must(io.ReadAll(reader))
		equal(t, reader.Close(), nil)
	}
}

func TestCloseLeavesNoProcess(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake())
	fifo, awaitDeath := lifeline(t)
	r.say(r.start(Spec{}), "spawn "+fifo)
	equal(t, r.Close(), nil)
	awaitDeath()
	_, err := r.tryStart(Spec{})
	refused(t, err, refusal.AgentFailed, "stopping")
}

func TestAKilledAmuxLeavesNothing(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	fifo, awaitDeath := lifeline(t)
	host := exec.Command(must(os.Executable()), "host", home, fifo)
	must(host.StdinPipe())
	ready := bufio.NewReader(must(host.StdoutPipe()))
	equal(t, host.Start(), nil)
	must(ready.ReadString('\n'))
	equal(t, host.Process.Kill(), nil)
	_ = host.Wait()
	awaitDeath()
	equal(t, newRigWith(t, LocalOptions{Home: home}).launchFolders(), 0)
}

func TestWhatCannotBeLaunched(t *testing.T) {
	for _, name := range []string{baseURLVariable, keyVariable, modelVariable} {
		t.Setenv(name, "")
	}
	t.Setenv("PATH", t.TempDir())
	r := newRig(t, Config{Command: []string{"no-such-program"}})
	_, err := r.tryStart(Spec{})
	refused(t, err, refusal.AgentFailed, "no-such-program", "install")
	equal(t, r.launchFolders(), 0)
	_, err = r.tryStart(Spec{Workspace: filepath.Join(r.home, "missing")})
	refused(t, err, refusal.NotFound, "workspace")
	_, err = r.Place(t.Context(), Want{Agent: "b"})
	refused(t, err, refusal.NoAgent, `"b"`, "choose from a")

	_, err = newRig(t, Config{Command: fake().Command, APIKeyEnv: keyVariable}).tryStart(Spec{})
	refused(t, err, refusal.NoAgent, keyVariable, "not set")
	_, err = newRigWith(t, LocalOptions{Home: t.TempDir()}).tryStart(Spec{})
	refused(t, err, refusal.NoAgent, baseURLVariable, keyVariable, modelVariable)
	_, err = newRig(t, Config{BaseURL: "http://127.0.0.1:1/v1"}).tryStart(Spec{})
	refused(t, err, refusal.NoAgent, modelVariable)
}

func TestValidate(t *testing.T) {
	for want, config := range map[string]Config{
		"both preset and command": {Preset: "x", Command: []string{"x"}},
		`no preset "x"`:           {Preset: "x"},
		"command is empty":        {Command: []string{}},
		"base_url is not":         {BaseURL: "localhost:11434"},
		"api_key_env is not":      {APIKeyEnv: "sk-pasted-key"},
		"permission only":         {Permission: new(skills.Full)},
	} {
		err := config.Validate("mine")
		if err == nil {
			t.Fatalf("no error, want %q", want)
		}
		contains(t, err.Error(), "agents.mine", want)
		lacks(t, err.Error(), "sk-pasted-key")
	}
}

func TestPlacement(t *testing.T) {
	placed := must(newRig(t, fake()).Place(t.Context(), Want{}))
	equal(t, placed.Confined, false)
	equal(t, placed.Permission, skills.Full)

	for _, c := range []struct{ offered, allowed, asked, want string }{
		{"", "", "", ""},
		{"", "", "x", "x"},
		{"a b", "", "", "a"},
		{"", "b a", "", "b"},
		{"a b c", "d c b", "", "c"},
		{"a b", "a b", "b", "b"},
		{"a b", "a", "b", "refused"},
		{"a", "", "x", "refused"},
		{"a", "b", "", "refused"},
	} {
		got, err := Placement{Models: strings.Fields(c.offered)}.Model(strings.Fields(c.allowed), c.asked)
		if err != nil {
			got = "refused"
		}
		equal(t, got, c.want)
	}
}

func TestSessionBytesPassesOverAClosedFolder(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("no folder is closed to root")
	}
	home := t.TempDir()
	equal(t, skills.Files{"s/notes": {Data: []byte("12345")}}.Write(filepath.Join(home, sessionsDir)), nil)
	equal(t, os.Mkdir(filepath.Join(home, sessionsDir, "s", "closed"), 0), nil)
	equal(t, must(SessionBytes(home)), 5)
}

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
