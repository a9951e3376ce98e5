package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/agent/model"
	"amux/skills"
	standin "amux/testdata/standin/model"
)

func TestReplies(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake())
	conn := r.start(Spec{})
	for _, c := range []struct{ prompt, reply, tools string }{
		{"tool", "Let me look.\n\nFound it.", "grep"},
		{"burst", strings.Repeat("x", 20_000), ""},
		{"huge", strings.Repeat("x", 11<<20), ""},
		{"untidy", "tidy", ""}, // last, as its late words could reach a turn that began at once
	} {
		var pieces, tools strings.Builder
		reply, err := askText(t.Context(), conn, c.prompt, func(u Update) {
			pieces.WriteString(u.Text)
			tools.WriteString(u.Tool)
		})
		equal(t, err, nil)
		equal(t, reply, c.reply)
		equal(t, pieces.String(), c.reply)
		equal(t, tools.String(), c.tools)
	}
}

func TestOpening(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake())
	conn := r.start(Spec{Model: "m2", Tools: &Tools{URL: "http://127.0.0.1:1/mcp", Token: "t0ken"}})
	contains(t, r.say(conn, "opening"), `"name":"amux"`, `"type":"http"`, `"Bearer t0ken"`, `"configId":"brain"`, `"value":"m2"`)
	equal(t, fmt.Sprint(conn.About()), "{fake 1.2 [m1 m2]}")

	_, err := r.tryStart(Spec{Model: "unknown"})
	refused(t, err, refusal.AgentFailed, `model "unknown"`, "never heard of it", "config.yaml", "m1, m2")
	_, err = newRig(t, fake("logged-out")).tryStart(Spec{})
	refused(t, err, refusal.AgentFailed, "not logged in")
}

func TestResuming(t *testing.T) {
	t.Parallel()
	for traits, want := range map[string]struct{ method, id string }{
		"resume load":           {"session/resume", "old"},
		"load":                  {"session/load", "old"},
		"":                      {"session/new", "fresh"},
		"resume load forgetful": {"session/new", "fresh"},
	} {
		r := newRig(t, fake(strings.Fields(traits)...))
		conn := r.start(Spec{Resume: "old"})
		equal(t, conn.ID(), want.id)
		equal(t, conn.Resumed(), want.id == "old")
		reply := r.say(conn, "opening")
		contains(t, reply[strings.LastIndex(reply, "\n"):], want.method)
		lacks(t, reply, "outside any turn")
	}
}

func TestFailedTurnsLeaveTheAgentUsable(t *testing.T) {
	t.Parallel()
	config := fake()
	config.APIKeyEnv, config.Env = "OWN", map[string]string{"OWN": "sk-own-key"}
	r := newRig(t, config)
	conn := r.start(Spec{})
	for prompt, want := range map[string]string{
		"fail": "bad key ***", "stop max_tokens": "limit on length", "stop refusal": "declined", "stop cancelled": "cancelled",
	} {
		_, err := askText(t.Context(), conn, prompt, nil)
		refused(t, err, refusal.AgentFailed, want)
	}
	r.interrupt(conn, "wait")
	equal(t, r.say(conn, "hello"), "hello")

	reply, err := askText(t.Context(), conn, "crash", nil)
	refused(t, err, refusal.AgentFailed, "exit status 3", "fatal: bad key ***")
	equal(t, reply, "partial")
	equal(t, conn.Alive(), false)
	equal(t, strings.Count(r.output.String(), "noise"), maxLoggedLines)
	_, err = askText(t.Context(), conn, "hello", nil)
	refused(t, err, refusal.AgentFailed, "has stopped")
}

func TestHangAtStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake("hang"))
	r.timeouts.start = 50 * time.Millisecond
	_, err := r.tryStart(Spec{})
	refused(t, err, refusal.AgentFailed, "did not start")
	equal(t, r.launchFolders(), 0)
}

func TestHangInATurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake())
	r.timeouts.silence = 50 * time.Millisecond
	conn := r.start(Spec{})
	_, err := askText(t.Context(), conn, "wait", nil)
	refused(t, err, refusal.AgentFailed, "no sign of life")
	equal(t, conn.Alive(), true)
}

func TestIgnoredCancel(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake())
	r.timeouts.cancel = 50 * time.Millisecond
	conn := r.start(Spec{})
	r.interrupt(conn, "ignore")
	equal(t, conn.Alive(), false)
}

func TestAgentThatStopsReading(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake())
	r.timeouts.cancel = 50 * time.Millisecond
	conn := r.start(Spec{})
	r.say(conn, "deaf")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { // cancels once the prompt is being written
		for ; ctx.Err() == nil; runtime.Gosched() {
			if turn := conn.turn.Load(); turn != nil {
				<-turn.sent
				cancel()
			}
		}
	}()
	_, err := askText(ctx, conn, strings.Repeat("x", 256<<10), nil)
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, conn.Alive(), false)
}

func TestPermissionRequests(t *testing.T) {
	t.Parallel()
	needs := map[string]skills.Permission{
		`{"kind":"read"}`:                                  skills.ReadOnly,
		`{"toolCallId":"known"}`:                           skills.ReadOnly,
		`{"name":"mcp__amux__local_expert_change"}`:        skills.ReadOnly,
		`{"title":"amux_task_run","kind":"other"}`:         skills.ReadOnly,
		`{"_meta":{"toolName":"mcp__amux__task_run"}}`:     skills.ReadOnly,
		`{"kind":"edit","locations":[{"path":"a.go"}]}`:    skills.Workspace,
		`{"kind":"edit","locations":[{"path":"../a.go"}]}`: skills.Full,
		`{"kind":"execute","title":"amux_task_run"}`:       skills.Full,
		`{"name":"mcp__other__task_run"}`:                  skills.Full,
		`{"kind":"fetch"}`:                                 skills.Full,
	}
	r := newRig(t, fake())
	for permission := range skills.Full + 1 {
		conn := r.start(Spec{Permission: permission})
		for call, needed := range needs {
			want := map[bool]string{true: `"yes"`, false: `"no"`}[permission >= needed]
			if got := r.say(conn, "permit "+call); !strings.Contains(got, want) {
				t.Errorf("%s, %s: got %s, want %s", permission, call, got, want)
			}
		}
	}
	contains(t, r.say(r.start(Spec{}), `permit {"kind":"edit","rawInput":"BULK"}`), `"no"`)
}

func TestRelayMasksWhatADriverWouldQuote(t *testing.T) {
	const update = `{"method":"session/update","params":{"text":"<as it was>"}}` + "\n"
	output := update + "bad key sk-1234\n" + `{"jsonrpc":"2.0","id":7,"error":{"code":-32000,"message":"No","data":{"details":"sk-\u00312345"}}}`
	process := &Process{secrets: secretValues{"sk-1234"}, ReadWriteCloser: struct {
		io.Reader
		io.WriteCloser
	}{Reader: strings.NewReader(output)}}

	var got strings.Builder
	contains(t, process.Relay(&got).Error(), "its output ended")
	equal(t, got.String(), update+"bad key ***\n"+`{"jsonrpc":"2.0","id":7,"error":{"code":-32000,"message":"No: ***5"}}`+"\n")
}

func TestUsageIsSummedOrUnknown(t *testing.T) {
	t.Parallel()
	for api, want := range map[model.API]Usage{
		model.ResponsesAPI: {Known: true, Input: 2000, Cached: 800, Output: 100},
		model.ChatAPI:      {Partial: true}, // the stand-in reports none there
	} {
		m := startModel(t, inOrder(standin.Call("list_files", `{"path": "."}`)))
		conn := newRig(t, Config{BaseURL: m.URL, API: api, Models: []string{"m1"}}).start(Spec{})
		answer := must(conn.Ask(t.Context(), Prompt{Text: "go"}, nil))
		equal(t, answer.Text, "Done.")
		equal(t, answer.Usage, want)
		equal(t, answer.Calls, "list_files \".\"\n")
	}
}

func TestACommandReportsUsageButRaisesNoNotice(t *testing.T) {
	t.Parallel()
	conn := newRig(t, fake()).start(Spec{})
	answer := must(conn.Ask(t.Context(), Prompt{Text: "spend"}, func(u Update) { equal(t, u.Notice, "") }))
	equal(t, answer.Usage, Usage{Known: true, Input: 1000, Cached: 400, Output: 50})
}

func TestAnAgentWithoutOptionsGetsSetModel(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake("no-options"))
	contains(t, r.say(r.start(Spec{Model: "m2"}), "opening"), "session/set_model", `"modelId":"m2"`)
}
