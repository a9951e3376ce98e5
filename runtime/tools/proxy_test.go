package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"
	"go.uber.org/goleak"

	"amux/gitops/refusal"
	"amux/runtime/sandbox"
	"amux/runtime/turn"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fakeServer answers in memory. Its tools crash, hang and flood do what they say.
type fakeServer struct {
	tools           string // JSON
	endless         bool   // each page of tools is followed by another
	silent, deaf    bool   // it never answers; it never even reads
	only            string // the one request that may come first; it exits on any other
	starts, running atomic.Int32
}

const plainTools = `[{"name":"echo","inputSchema":{"type":"object"}},{"name":"crash","inputSchema":{"type":"object"}},
	{"name":"hang","inputSchema":{"type":"object"}},{"name":"flood","inputSchema":{"type":"object"}}]`

func (f *fakeServer) spawn() (io.ReadWriteCloser, error) {
	ours, theirs := net.Pipe()
	f.starts.Add(1)
	f.running.Add(1)
	go func() {
		defer f.running.Add(-1)
		defer theirs.Close()
		if f.silent {
			_, _ = io.Copy(io.Discard, theirs)
		} else if !f.deaf {
			f.serve(theirs)
		}
	}()
	if f.deaf {
		ours, _ = net.Pipe()
	}
	return ours, nil
}

func (f *fakeServer) serve(conn net.Conn) {
	first := true
	for in, out := json.NewDecoder(conn), json.NewEncoder(conn); ; {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Name      string
				Arguments struct{ Seconds int }
			}
		}
		if in.Decode(&request) != nil || request.Params.Name == "crash" {
			return
		}
		if first && f.only != "" && request.Method != f.only {
			return
		}
		first = false
		reply := map[string]any{"jsonrpc": "2.0", "id": request.ID}
		switch {
		case request.ID == nil:
			continue
		case request.Params.Name == "hang":
			_, _ = io.Copy(io.Discard, conn)
			return
		case request.Params.Name == "flood":
			_, _ = conn.Write(make([]byte, 2*maxMessageBytes))
		case request.Method == "initialize":
			reply["result"] = json.RawMessage(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}`)
		case request.Method == "server/discover":
			reply["result"] = json.RawMessage(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
		case request.Method == "tools/list" && f.endless:
			reply["result"] = json.RawMessage(`{"nextCursor":"more","tools":` + f.tools + `}`)
		case request.Method == "tools/list":
			reply["result"] = json.RawMessage(`{"tools":` + f.tools + `}`)
		case request.Method == "tools/call":
			time.Sleep(time.Duration(request.Params.Arguments.Seconds) * time.Second)
			reply["result"] = sdk.NewToolResultText("done")
		default:
			reply["error"] = json.RawMessage(`{"code":-32601,"message":"No such method."}`)
		}
		_ = out.Encode(reply)
	}
}

func proxyOf(t *testing.T, fakes map[string]*fakeServer) *Proxy {
	servers := Servers{}
	for name := range fakes {
		servers[name] = ServerConfig{Command: []string{name}}
	}
	p := NewProxy(ProxyOptions{Servers: servers, Reserved: []string{"task_run"}})
	t.Cleanup(func() { _ = p.Close() })
	for name, fake := range fakes {
		p.servers[name].spawn = fake.spawn
	}
	return p
}

func callerWith(ctx context.Context, role turn.Role, servers ...string) turn.Caller {
	return turn.Caller{Sender: turn.Sender{Role: role}, Life: ctx, Agent: &turn.AgentInfo{MCPServers: servers}}
}

func call(ctx context.Context, p *Proxy, server, tool, arguments string) (ToolResult, error) {
	tools := p.Tools([]string{server})
	at := slices.IndexFunc(tools, func(t Tool) bool { return t.ownName == tool })
	return tools[at].Call(ctx, callerWith(ctx, turn.Owner, server), json.RawMessage(arguments))
}

func TestAServerRunsOnDemandAndComesBackAfterEachFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := &fakeServer{tools: plainTools}
		p := proxyOf(t, map[string]*fakeServer{"a": fake})
		if fake.starts.Load() != 0 || p.Discover(t.Context(), []string{"a"}) != nil {
			t.Fatal("it started unasked, or could not start")
		}
		for tool, want := range map[string]string{"crash": "it has ended", "hang": "no answer within", "flood": "over 16 MiB"} {
			if _, err := call(t.Context(), p, "a", tool, "{}"); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s ended with %v", tool, err)
			}
			if result, err := call(t.Context(), p, "a", "echo", "{}"); err != nil || result.Text != "done" {
				t.Errorf("after %s, a call ended with %+v, %v", tool, result, err)
			}
		}
		time.Sleep(idleTimeout + time.Second)
		if fake.running.Load() != 0 {
			t.Error("it still runs when idle")
		}
		if _, err := call(t.Context(), p, "a", "echo", "{}"); err != nil || fake.starts.Load() != 5 {
			t.Errorf("after %d starts, a call ended with %v", fake.starts.Load(), err)
		}
	})
}

func TestABadServerCostsOnlyItsOwnTools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		object := `"inputSchema":{"type":"object"}`
		p := proxyOf(t, map[string]*fakeServer{
			"slow": {silent: true},
			"deaf": {deaf: true},
			"task": {tools: `[{"name":"run",` + object + `},{"name":"Get-Sum",` + object + `},{"name":"get.sum",` + object + `},
				{"name":"` + strings.Repeat("x", maxToolName) + `",` + object + `},{"name":"later",` + object + `,"execution":{"taskSupport":"required"}},
				{"name":"either","inputSchema":{"type":"object","oneOf":[{}]}},{"name":"odd","inputSchema":{"type":"object","properties":{"a b":{}}}}]`},
		})
		names := []string{"slow", "task", "undefined", "deaf"}
		problems := p.Discover(t.Context(), names)
		if len(problems) != 4 || !strings.Contains(problems[0].Failure, "did not answer") || len(problems[1].LeftOut) != 3 || problems[2].Failure == "" {
			t.Errorf("the problems are %+v", problems)
		}
		if tools := p.Tools(names); len(tools) != 4 || tools[0].Definition.Name != "task_get_sum" ||
			!strings.HasPrefix(tools[1].Definition.Description, "get.sum") || len(tools[2].Definition.Name) != maxToolName {
			t.Errorf("the tools are %+v", tools)
		}
	})
}

func TestABusyServerHasEachCallsWholeTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := &fakeServer{tools: plainTools}
		p := proxyOf(t, map[string]*fakeServer{"a": fake})
		p.Discover(t.Context(), []string{"a"})
		var calls sync.WaitGroup
		// They are served one at a time, and end after 45, 65 and 66 seconds. Only the second is past its limit.
		for _, c := range []struct {
			after, seconds time.Duration
			succeeds       bool
		}{{0, 45, true}, {1, 20, false}, {30, 1, true}} {
			calls.Go(func() {
				time.Sleep(c.after * time.Second)
				began := time.Now()
				_, err := call(t.Context(), p, "a", "echo", fmt.Sprintf(`{"seconds":%d,"text":"%0100000d"}`, c.seconds, 0))
				if (err == nil) != c.succeeds || time.Since(began) > callTimeout+checkTimeout {
					t.Errorf("%+v ended with %v after %v", c, err, time.Since(began))
				}
			})
		}
		calls.Wait()
	})
}

func TestAFailedCallIsALackOnlyIfTheServerIsAtFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := proxyOf(t, map[string]*fakeServer{"a": {tools: plainTools}})
		p.Discover(t.Context(), []string{"a"})
		for tool, want := range map[string]int{"echo": 0, "crash": 1, "hang": 1} {
			ctx, log := turn.WithLackLog(t.Context())
			if _, err := call(ctx, p, "a", tool, "{}"); len(log.Lacks()) != want {
				t.Errorf("%s ended with %v, and lacked %v", tool, err, log.Lacks())
			}
		}
		stopped, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		ctx, log := turn.WithLackLog(stopped)
		if _, err := call(ctx, p, "a", "hang", "{}"); err == nil || log.Lacks() != nil {
			t.Errorf("a call that was stopped ended with %v, and lacked %v", err, log.Lacks())
		}
	})
}

// toolsOf returns a list of n tools, whose descriptions have this length.
func toolsOf(n, length int) string {
	var tools []string
	for i := range n {
		tools = append(tools, fmt.Sprintf(`{"name":"t%d","description":"%s","inputSchema":{"type":"object"}}`, i, strings.Repeat("d", length)))
	}
	return "[" + strings.Join(tools, ",") + "]"
}

func TestAListOfToolsHasLimitsAndWhatIsLeftOutIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		fake    *fakeServer
		wanted  []string
		offered int
		says    string
	}{
		"endless pages":       {fake: &fakeServer{tools: "[]", endless: true}, says: "goes on past"},
		"endless bytes":       {fake: &fakeServer{tools: toolsOf(1, 1<<20), endless: true}, says: "goes on past"},
		"a page of too many":  {fake: &fakeServer{tools: toolsOf(maxListedTools+1, 0)}, says: "goes on past"},
		"wanted on a page":    {fake: &fakeServer{tools: toolsOf(3, 0), endless: true}, wanted: []string{"t1"}, offered: 1, says: "[]"},
		"one huge tool":       {fake: &fakeServer{tools: strings.Replace(toolsOf(2, 1), `"d"`, fmt.Sprintf(`"%040000d"`, 0), 1)}, offered: 1, says: `"t0" (its description`},
		"too long altogether": {fake: &fakeServer{tools: toolsOf(20, 20_000)}, says: "all 20 (an expert's tools may take 256 KiB"},
	} {
		p := proxyOf(t, map[string]*fakeServer{"a": c.fake})
		p.servers["a"].config.Tools = c.wanted
		said := fmt.Sprint(p.Discover(t.Context(), []string{"a"}))
		if offered := len(p.Tools([]string{"a"})); offered != c.offered || !strings.Contains(said, c.says) {
			t.Errorf("%s: %d tools are offered, and the problems are %.300s", name, offered, said)
		}
	}
}

func TestOnlyALiveTurnThatMayUseAServerCallsIt(t *testing.T) {
	ctx, p := t.Context(), proxyOf(t, map[string]*fakeServer{"a": {tools: plainTools}})
	p.Discover(ctx, []string{"a"})
	echo := p.Tools([]string{"a"})[0]
	taking, between := callerWith(ctx, turn.Owner, "a"), callerWith(ctx, turn.Owner, "a")
	taking.MembersText, between.Life = true, nil
	for name, caller := range map[string]turn.Caller{
		"a member": callerWith(ctx, turn.Member, "a"), "a member's text": taking, "no turn": between, "another expert": callerWith(ctx, turn.Owner),
	} {
		if _, err := echo.Call(ctx, caller, nil); !refusal.Is(err, refusal.NotAuthorized) {
			t.Errorf("%s: %v", name, err)
		}
	}
	p.servers["a"].config.Members = true
	if _, err := echo.Call(ctx, callerWith(ctx, turn.Member, "a"), nil); err != nil {
		t.Errorf("a member of a server that is marked for members: %v", err)
	}
}

func TestAKeyReachesTheServerAndNothingThatItSays(t *testing.T) {
	t.Setenv("DOCS_KEY", "k-5f2a90")
	tools := mcpserver.NewMCPServer("docs", "1")
	tools.AddTool(sdk.NewTool("whoami", sdk.WithDescription("Uses k-5f2a90.")), func(_ context.Context, r sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return sdk.NewToolResultImage(r.Header.Get("Authorization"), "AAAA", "image/png"), nil
	})
	routes := http.NewServeMux()
	routes.Handle("/mcp", mcpserver.NewStreamableHTTPServer(tools, mcpserver.WithStateLess(true)))
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.Header.Get("Authorization"), http.StatusBadGateway)
	})
	web := httptest.NewServer(routes)
	defer web.Close()
	key := map[string]string{"Authorization": "Bearer ${DOCS_KEY}"}
	p := NewProxy(ProxyOptions{Sandbox: sandbox.Sandbox{Home: t.TempDir(), Config: sandbox.Config{Required: new(false)}}, Servers: Servers{
		"docs": {URL: web.URL + "/mcp", Headers: key}, "down": {URL: web.URL + "/?key=${DOCS_KEY}", Headers: key},
		"loud": {Command: []string{"/bin/sh", "-c", `echo "bad key $KEY" >&2; exit 3`}, Env: map[string]string{"KEY": "${DOCS_KEY}"}},
	}})
	defer p.Close()

	problems := p.Discover(t.Context(), []string{"docs", "down", "loud"})
	if len(problems) != 2 || strings.Contains(problems[0].Failure, "5f2a90") || !strings.Contains(problems[1].Failure, "exit status 3: bad key <secret DOCS_KEY>") {
		t.Errorf("the problems are %+v", problems)
	}
	result, err := call(t.Context(), p, "docs", "whoami", "")
	if result.Text != "Bearer <secret DOCS_KEY>\n[an image (image/png), which amux does not pass on]" {
		t.Errorf("the call gave %q, %v", result.Text, err)
	}
	if description := p.Tools([]string{"docs"})[0].Definition.Description; description != "Uses <secret DOCS_KEY>." {
		t.Errorf("the description is %q", description)
	}
}

func TestAFaultyEntryIsNamed(t *testing.T) {
	for want, entry := range map[string]ServerConfig{
		"either a command": {},
		"not an http":      {URL: "mcp.example.com"},
		"headers go with":  {Command: []string{"x"}, Headers: map[string]string{"a": "b"}},
		"its arguments":    {Command: []string{"x", "--key=${KEY}"}},
	} {
		if err := (Servers{"docs": entry}).Validate(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "mcp_servers.docs") {
			t.Errorf("%+v: %v", entry, err)
		}
	}
}
