package hub

import (
	"context"
	"encoding/json"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"amux/gitops"
	"amux/runtime/agent"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	owner  = turn.Sender{Role: turn.Owner, ID: "test:owner"}
	member = turn.Sender{ID: "test:member"}
	dba    = skills.Ref{Namespace: skills.Local, Name: "dba"}
)

// A fixture is a home with a real library and store, and agents that run in memory.
type fixture struct {
	Options
	agents fakeAgents
}

func newFixture(t *testing.T) *fixture {
	home := t.TempDir()
	library, store := must(gitops.Open(t.Context(), home, zerolog.Nop())), must(state.Open(t.Context(), home))
	t.Cleanup(func() { _, _ = library.Close(), store.Close() })
	pipeline := must(change.NewPipeline(t.Context(), library, store, change.Policy{ReceiptTTL: time.Hour}, change.Deployment{}))
	f, approvals := &fixture{}, approval.NewSessions(pipeline)
	starter := &task.Starter{
		Launcher: &f.agents, Library: library, Sessions: approvals, Settings: experts.NewSettings(library, store, nil), Usage: new(store.Usage()),
	}
	f.Options = Options{
		Home: home, Library: library, Store: store, Approvals: approvals, Starter: starter, Tasks: task.NewRunner(task.Options{}),
		BeforePreview: func(context.Context, turn.Caller) error { return nil }, Forget: f.agents.forget, Pool: NewPool(2),
	}
	f.Shelve = func(context.Context, string) ([]turn.KeptWorkspace, error) { return nil, nil }
	return f
}

// withFakeClock runs test on a new Hub, in a bubble whose time passes only when all of it waits.
func (f *fixture) withFakeClock(t *testing.T, test func(*testing.T, *Hub)) {
	synctest.Test(t, func(t *testing.T) {
		h := must(New(f.Options))
		defer h.Close()
		test(t, h)
	})
}

// fakeAgents launches ACP agents that end each turn at once.
type fakeAgents struct {
	running   atomic.Int32
	forgotten sync.Map
}

func (*fakeAgents) Place(context.Context, agent.Want) (agent.Placement, error) {
	return agent.Placement{Agent: "fake", Confined: true}, nil
}

func (f *fakeAgents) Launch(context.Context, agent.Spec) (*agent.Process, error) {
	ours, theirs := net.Pipe()
	f.running.Add(1)
	go func() {
		defer f.running.Add(-1)
		answer := map[string]any{"protocolVersion": acp.ProtocolVersionNumber, "sessionId": "s", "stopReason": "end_turn"}
		for in, out := json.NewDecoder(theirs), json.NewEncoder(theirs); ; {
			var request struct{ ID json.RawMessage }
			if in.Decode(&request) != nil || request.ID != nil && out.Encode(map[string]any{"id": request.ID, "result": answer}) != nil {
				return
			}
		}
	}()
	return &agent.Process{ReadWriteCloser: ours}, nil
}

func (f *fakeAgents) forget(session string) error {
	f.forgotten.Store(turn.SessionID(session), true)
	return nil
}

// A reply collects the posts of one message.
type reply struct {
	done    <-chan struct{}
	posts   []turn.Post
	session turn.SessionID
}

func (r *reply) Post(_ context.Context, p turn.Post) (time.Time, error) {
	r.posts = append(r.posts, p)
	return time.Now(), nil
}

func (r *reply) wait() *reply {
	<-r.done
	return r
}

// find waits for the turn, and returns its first post of one type.
func find[P turn.Post](r *reply) (post P, found bool) {
	at := slices.IndexFunc(r.wait().posts, func(p turn.Post) bool { _, ok := p.(P); return ok })
	if at < 0 {
		return post, false
	}
	return r.posts[at].(P), true
}

func send(h *Hub, chat string, from turn.Sender, text string, handle Handler) *reply {
	r := &reply{}
	m := turn.Message{Conversation: turn.Conversation{Key: chat}, Sender: from, Text: text, Written: time.Now().Add(time.Nanosecond)}
	r.done = h.Submit(context.Background(), m, r, func(ctx context.Context, t *Turn) error {
		r.session = t.Caller().Session
		return handle(ctx, t)
	})
	return r
}

func answer(ctx context.Context, t *Turn) error { return t.Answer(ctx) }

func (f *fixture) previewing(ctx context.Context, t *Turn) error {
	return t.Preview(ctx, change.Apply(dba, ""))
}

// blocking returns a Handler that lasts until its turn is stopped, and a channel that closes once it runs.
func blocking() (Handler, <-chan struct{}) {
	began := make(chan struct{})
	return func(ctx context.Context, _ *Turn) error {
		close(began)
		<-ctx.Done()
		return nil
	}, began
}
