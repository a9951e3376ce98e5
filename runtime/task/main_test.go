package task

import (
	"context"
	"encoding/json"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func builtin(name skills.Name) skills.Ref { return skills.Ref{Namespace: skills.Builtin, Name: name} }

// The experts of a fixture.
var (
	reader = builtin("reviewer") // read-only
	admin  = builtin("admin")    // full permission, and reader as its delegate
	secret = builtin("secret")   // labelled
)

// A fixture is a real library and store, with agents that run in memory.
type fixture struct {
	*testing.T

	agents  *fakeAgents
	starter *Starter
	runner  *Runner
}

func newFixture(t *testing.T) *fixture {
	ctx, home := t.Context(), t.TempDir()
	library, store := must(gitops.Open(ctx, home, zerolog.Nop())), must(state.Open(ctx, home))
	t.Cleanup(func() { _, _ = library.Close(), store.Close() })
	approvals := approval.NewSessions(must(change.NewPipeline(ctx, library, store, change.Policy{}, change.Deployment{})))
	f := &fixture{T: t, agents: &fakeAgents{hanging: make(chan struct{}, 1)}}
	f.starter = &Starter{Launcher: f.agents, Library: library, Sessions: approvals, Settings: experts.NewSettings(library, store, nil)}
	f.runner = NewRunner(Options{
		Catalog: &experts.Catalog{Library: library}, Approvals: approvals, Store: store,
		Starter: f.starter, Executor: NewExecutor(f.starter, 1),
	})
	t.Cleanup(f.runner.Close)
	f.install("permission: full\ndelegates: [builtin/reviewer]")
	return f
}

// install publishes the experts, and gives admin these rights.
func (f *fixture) install(rights string) {
	files := skills.EmptyPack()
	for ref, keys := range map[skills.Ref]string{reader: "", admin: rights, secret: "labels: [hr]"} {
		folder := string(skills.ProfileUnit(ref.Name))
		files[folder+"/profile.yaml"] = skills.File{Data: []byte("description: An expert.\n" + keys + "\n")}
		files[folder+"/prompt.md"] = skills.File{Data: []byte("Answer.\n")}
	}
	if _, err := f.starter.Library.InstallBuiltin(f.Context(), files); err != nil {
		f.Fatal(err, refusal.From(err).Findings)
	}
}

func (f *fixture) expert(ref skills.Ref) *gitops.Snapshot {
	return must(f.starter.Library.Latest(f.Context(), ref))
}

func (f *fixture) owner() turn.Caller {
	return turn.Caller{Sender: turn.Sender{Role: turn.Owner, ID: "owner"}, Turn: "turn", Life: f.Context()}
}

func (f *fixture) member() turn.Caller {
	return turn.Caller{Sender: turn.Sender{ID: "member"}, Turn: "turn", Life: f.Context()}
}

func (f *fixture) job(caller turn.Caller, ref skills.Ref, timeout time.Duration) Job {
	expert := f.expert(ref)
	return NewJob(caller, expert, must(f.starter.Resolve(f.Context(), caller, expert, Preferences{})), JobOptions{Timeout: timeout})
}

// fakeAgents answer "Done.", unless the prompt is "hang", "crash" or "be silent".
type fakeAgents struct {
	unconfined bool
	hanging    chan struct{} // gets a value when an agent begins to hang
}

func (f *fakeAgents) Place(context.Context, agent.Want) (agent.Placement, error) {
	return agent.Placement{Agent: "fake", Confined: !f.unconfined, Permission: skills.Full}, nil
}

func (f *fakeAgents) Launch(context.Context, agent.Spec) (*agent.Process, error) {
	ours, theirs := net.Pipe()
	go f.serve(theirs)
	return &agent.Process{ReadWriteCloser: ours}, nil
}

func (f *fakeAgents) serve(conn net.Conn) {
	defer conn.Close()
	type object = map[string]any
	var prompt json.RawMessage // the id of the one that hangs
	for in, out := json.NewDecoder(conn), json.NewEncoder(conn); ; {
		var request struct {
			ID, Params json.RawMessage
			Method     string
		}
		if in.Decode(&request) != nil {
			return
		}
		asks := func(text string) bool { return strings.Contains(string(request.Params), `"`+text+`"`) }
		result := object{"protocolVersion": acp.ProtocolVersionNumber, "sessionId": "s", "stopReason": "end_turn"}
		switch {
		case request.Method == "session/cancel":
			request.ID, result["stopReason"] = prompt, "cancelled"
		case request.Method != "session/prompt" || asks("be silent"):
		case asks("crash"):
			return
		case asks("hang"):
			prompt = request.ID
			f.hanging <- struct{}{}
			continue
		default:
			chunk := object{"sessionUpdate": "agent_message_chunk", "content": object{"type": "text", "text": "Done."}}
			_ = out.Encode(object{"method": "session/update", "params": object{"sessionId": "s", "update": chunk}})
		}
		if request.ID != nil && out.Encode(object{"id": request.ID, "result": result}) != nil {
			return
		}
	}
}
