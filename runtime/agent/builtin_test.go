package agent

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/testdata/standin/model"
)

const modelKey = "sk-test-5f1c9e27"

func startModel(t testing.TB, script func(model.Request) model.Move) *model.Server {
	m := model.Start(script)
	t.Cleanup(func() {
		m.Close()
		for _, err := range m.Rejected() {
			t.Errorf("the model rejected a request: %v", err)
		}
	})
	return m
}

func builtinRig(t *testing.T, script func(model.Request) model.Move) (*rig, func() model.Request) {
	m := startModel(t, script)
	r := newRig(t, Config{BaseURL: m.URL, APIKeyEnv: "MINE", Env: map[string]string{"MINE": modelKey + "\r\n"}, Models: []string{"m1", "m2"}})
	return r, func() model.Request { all := m.Requests(); return all[len(all)-1] }
}

// inOrder plays one move for each request, and then says "Done.".
func inOrder(moves ...model.Move) func(model.Request) model.Move {
	return func(request model.Request) model.Move {
		if request.Number < len(moves) {
			return moves[request.Number]
		}
		return model.Text("Done.")
	}
}

// serveTools offers two tools: echo returns its text, and stall never returns.
func serveTools(t testing.TB) *Tools {
	s := server.NewMCPServer("amux", "1")
	s.AddTool(sdk.NewTool("echo", sdk.WithString("text")), func(_ context.Context, call sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return sdk.NewToolResultText("echo: " + call.GetString("text", "") + " " + call.Header.Get("Authorization")), nil
	})
	s.AddTool(sdk.NewTool("stall"), func(context.Context, sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		<-t.Context().Done()
		return nil, t.Context().Err()
	})
	listening := httptest.NewServer(server.NewStreamableHTTPServer(s))
	t.Cleanup(listening.Close)
	return &Tools{URL: listening.URL, Token: "t0ken"}
}

func TestBuiltinToolLoopSurvivesARestart(t *testing.T) {
	t.Parallel()
	thinking := model.Call("echo", `{"text": "你好"}`)
	thinking.Text, thinking.Reasoning = "Let me look.", "private thoughts"
	r, last := builtinRig(t, inOrder(thinking, model.Call("load_skill", `{"name": "locks"}`)))
	spec := expert()
	spec.Tools, spec.Model = serveTools(t), "m2"
	conn := r.start(spec)
	equal(t, r.say(conn, "first"), "Let me look.\n\nDone.")
	equal(t, last().Model, "m2")
	equal(t, last().Authorization, "Bearer "+modelKey)
	equal(t, strings.Join(last().Results(), "|"), "echo: 你好 Bearer t0ken|Take locks in one order.\n")
	equal(t, last().Messages[2].ReasoningContent, "private thoughts")
	contains(t, last().Messages[0].Content, "Review the change.", "locks: Spots deadlocks.")

	equal(t, conn.process.ReadWriteCloser.(launch).cmd.Process.Kill(), nil)
	<-conn.gone
	spec.Resume, spec.Instructions = conn.ID(), "Be brief."
	conn = r.start(spec)
	equal(t, conn.Resumed(), true)
	r.say(conn, "second")
	contains(t, last().Text(), "Be brief.", "first", "echo: 你好", "Done.", "second")
	lacks(t, last().Text(), "Review the change.")
}

func TestBuiltinLeavesANewerHistoryAlone(t *testing.T) {
	t.Parallel()
	r, _ := builtinRig(t, inOrder())
	conn := r.start(Spec{})
	equal(t, conn.Close(), nil)
	path, newer := filepath.Join(r.home, sessionsDir, "s1/state", conn.ID()+".json"), `{"version": 2, "messages": {}}`
	equal(t, os.WriteFile(path, []byte(newer), 0o600), nil)
	conn = r.start(Spec{Resume: conn.ID()})
	r.say(conn, "hello")
	equal(t, conn.Resumed(), false)
	contains(t, r.output.String(), "format 2", "update amux")
	equal(t, string(must(os.ReadFile(path))), newer)
}

func TestBuiltinNeedsNoConfigKeyOrTools(t *testing.T) {
	m := startModel(t, inOrder())
	t.Setenv(baseURLVariable, m.URL+"/")
	t.Setenv(keyVariable, "")
	t.Setenv(modelVariable, "m3")
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	r := newRigWith(t, LocalOptions{Home: t.TempDir()})
	equal(t, r.say(r.start(Spec{Tools: &Tools{URL: closed.URL}}), "hello"), "Done.")
	equal(t, m.Requests()[0].Model, "m3")
	equal(t, m.Requests()[0].Authorization, "")
}

func TestBuiltinMendsBadCalls(t *testing.T) {
	t.Parallel()
	sloppy := model.Move{Sloppy: true, Calls: append(model.Call("echo", `{"text": "a"}`).Calls, model.Call("echo", `{"text": "b"}`).Calls...)}
	r, last := builtinRig(t, inOrder(sloppy, model.Call("echo", `{"text": "c`), model.Call("echo", `[]`), model.Call("amux.echo", ""), model.Call("echo", "")))
	r.say(r.start(Spec{Tools: serveTools(t)}), "go")
	for i, want := range []string{"echo: a", "echo: b", "invalid arguments", "invalid arguments", `no tool "amux.echo"`, "echo:  Bearer"} {
		contains(t, last().Results()[i], want)
	}
}

func TestBuiltinShowsACutAnswerOnce(t *testing.T) {
	t.Parallel()
	const answer = "That is all I have to say, from start to finish."
	for name, cut := range map[string]string{"same": answer, "other": "That is something else altogether.", "longer": answer + answer + answer + answer} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, _ := builtinRig(t, inOrder(model.Cut(model.Text(cut)), model.Text(answer)))
			streamed := ""
			reply, err := askText(t.Context(), r.start(Spec{}), "go", func(u Update) { streamed += u.Text })
			equal(t, err, nil)
			equal(t, reply, answer)
			equal(t, streamed == answer, name == "same")
			equal(t, strings.HasSuffix(streamed, answer), true)
		})
	}
}

func TestBuiltinRecoversFromEveryFailure(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		move model.Move
		want string
	}{
		{model.Status(401, "Incorrect key: "+modelKey), "key in MINE"},
		{model.Status(400, "Bad header: "+modelKey), "Bad header: ***"},
		{model.Status(404, "The model `m1` does not exist"), `no model "m1"`},
		{model.Status(400, "maximum context length is 8 tokens"), "too long"},
		{model.Move{Status: 429, RetryAfter: "3600"}, "try again in 1h"},
		{model.Move{Text: "Half", Calls: model.Call("read_file", `{"pa`).Calls, Finish: "length"}, "limit on length"},
	} {
		r, _ := builtinRig(t, inOrder(c.move))
		conn := r.start(Spec{})
		_, err := askText(t.Context(), conn, "first", nil)
		refused(t, err, refusal.AgentFailed, c.want)
		lacks(t, err.Error()+r.output.String(), modelKey)
		equal(t, r.say(conn, "second"), "Done.")
	}
}

func TestBuiltinCancellation(t *testing.T) {
	t.Parallel()
	stalled := model.Move{Calls: append(model.Call("stall", "").Calls, model.Call("echo", "").Calls...)}
	r, last := builtinRig(t, inOrder(model.Move{Text: "Well", Hang: true}, stalled))
	conn := r.start(Spec{Tools: serveTools(t)})
	r.interrupt(conn, "first")
	r.interrupt(conn, "second")
	equal(t, r.say(conn, "third"), "Done.")
	contains(t, last().Text(), "first", "second", "interrupted")
	lacks(t, last().Text(), "echo:")
}

func TestBuiltinTrimsToASmallContext(t *testing.T) {
	t.Parallel()
	r, last := builtinRig(t, func(request model.Request) model.Move {
		if len(request.Text()) > 3500 {
			return model.Status(400, "This model's maximum context length is 900 tokens.")
		}
		return model.Text("Done.")
	})
	conn := r.start(expert())
	for i := range 8 {
		r.say(conn, fmt.Sprint("turn", i, strings.Repeat(".", 1000)))
	}
	_, err := askText(t.Context(), conn, strings.Repeat(".", 401_000), nil)
	refused(t, err, refusal.AgentFailed, "too long")
	r.say(conn, "and now")
	contains(t, last().Text(), "Review the change.", "turn7")
	lacks(t, last().Text(), "turn0")
}

// BenchmarkBuiltinTask takes turns between a whole Task, from launch to clean-up, and a direct call to its model.
func BenchmarkBuiltinTask(b *testing.B) {
	m := startModel(b, inOrder())
	local := must(NewLocal(LocalOptions{Home: b.TempDir(), Agents: map[string]Config{"a": {BaseURL: m.URL, Models: []string{"m1"}}}}))
	defer local.Close()
	defer http.DefaultClient.CloseIdleConnections()
	spec := expert()
	spec.Task = true
	const request = `{"model": "m1", "stream": true, "messages": [{"role": "system", "content": "Review the change."}, {"role": "user", "content": "hello"}]}`
	var direct, task time.Duration
	for b.Loop() {
		began := time.Now()
		response := must(http.Post(m.URL+"/chat/completions", "application/json", strings.NewReader(request)))
		must(io.ReadAll(response.Body))
		equal(b, response.Body.Close(), nil)
		direct += time.Since(began)

		began = time.Now()
		conn := must(Start(b.Context(), local, spec, zerolog.Nop()))
		must(askText(b.Context(), conn, "hello", nil))
		equal(b, conn.Close(), nil)
		task += time.Since(began)
	}
	b.ReportMetric(0, "ns/op")
	reportTime(b, direct, "direct-ms")
	reportTime(b, task, "task-ms")
	reportTime(b, task-direct, "added-ms")
}

func reportTime(b *testing.B, total time.Duration, unit string) {
	b.ReportMetric(total.Seconds()*1000/float64(b.N), unit)
}
