package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/state"
	"amux/skills"
	"amux/testdata/standin/network"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// testPace is quick to act and slow to give up, so that a loaded machine loses no worker.
var testPace = timeouts{
	beat: 100 * time.Millisecond, answer: 10 * time.Second, lost: time.Minute, room: time.Minute, afterFunc: time.AfterFunc,
}

// A rig is a server and the network that its workers dial it over.
type rig struct {
	*testing.T
	*Launcher
	Roster
	network  *network.Network
	timeouts timeouts
}

func newRig(t *testing.T, adjust ...func(*timeouts)) *rig {
	t.Parallel()
	r := &rig{T: t, network: network.New(t), timeouts: testPace}
	for _, f := range adjust {
		f(&r.timeouts)
	}
	home := t.TempDir()
	r.Roster = Roster{Home: home, Store: must(state.Open(t.Context(), home)), Config: Config{Listen: r.network.Hub, Advertise: r.network.Address}}
	t.Cleanup(func() { _ = r.Store.Close() })
	r.Launcher = r.process()
	return r
}

// process is one more amux in the rig's home.
func (r *rig) process() *Launcher {
	options := Options{Roster: r.Roster, Local: newMachine(), Version: "v1", StopIdlest: func([]string) bool { return false }, Log: r.log()}
	l := newLauncher(r.Context(), options, r.timeouts)
	r.Cleanup(func() {
		if err := l.Close(); err != nil {
			r.Error(err)
		}
	})
	return l
}

func (r *rig) log() zerolog.Logger { return zerolog.New(r.Output()).Level(zerolog.InfoLevel) }

// A hand is a running worker.
type hand struct {
	*machine
	options WorkerOptions
	drain   context.CancelFunc
	ended   func() error // waits
}

func (r *rig) enrol(name skills.Name) WorkerOptions {
	return WorkerOptions{Token: must(r.Add(r.Context(), name)), Home: r.TempDir(), MaxAgents: 8, Version: "v1", Log: r.log()}
}

func (r *rig) run(options WorkerOptions) *hand {
	ctx, drain := context.WithCancel(r.Context())
	done := make(chan error, 1)
	h := &hand{machine: newMachine(), options: options, drain: drain, ended: sync.OnceValue(func() error { return <-done })}
	options.Local = h.machine
	go func() { done <- work(ctx, options, r.timeouts) }()
	r.Cleanup(func() { _ = h.ended() })
	return h
}

// join runs a new worker, and waits until it is online.
func (r *rig) join(name skills.Name, adjust ...func(*WorkerOptions)) *hand {
	options := r.enrol(name)
	for _, f := range adjust {
		f(&options)
	}
	h := r.run(options)
	r.awaitListed(string(name), true)
	return h
}

func (r *rig) awaitListed(name string, online bool) {
	r.Helper()
	r.until(fmt.Sprint(name, " is listed with online ", online), func() bool {
		return slices.Contains(must(r.List(r.Context())), Status{name, online})
	})
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("waited in vain until", what)
		}
	}
}

func task(worker string) agent.Spec {
	return agent.Spec{Placement: agent.Placement{Worker: worker, Agent: "cat"}, Session: "task", Task: true}
}

func session(worker, id string) agent.Spec {
	return agent.Spec{Placement: agent.Placement{Worker: worker, Agent: "cat"}, Session: id}
}

func (r *rig) start(spec agent.Spec) *agent.Process {
	r.Helper()
	process, err := r.Launch(r.Context(), spec)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = process.Close() })
	return process
}

func (r *rig) echoes(process *agent.Process) {
	r.Helper()
	must(io.WriteString(process, "{}\n"))
	if got, err := bufio.NewReader(process).ReadString('\n'); got != "{}\n" {
		r.Fatalf("got %q, %v", got, err)
	}
}

// A machine's agents repeat what they are told, or fail to start if their Model says why.
type machine struct {
	mu        sync.Mutex
	specs     []agent.Spec
	cats      []*cat
	running   int
	most      int
	forgotten []string
}

func newMachine() *machine { return &machine{} }

type cat struct {
	io.Reader
	*io.PipeWriter
	close func() error
}

func (c *cat) Close() error { return c.close() }

func (*machine) Place(_ context.Context, want agent.Want) (agent.Placement, error) {
	if want.Agent == "" {
		want.Agent = "cat"
	}
	return agent.Placement{Agent: want.Agent, Models: []string{"m"}}, nil
}

func (m *machine) Launch(_ context.Context, spec agent.Spec) (*agent.Process, error) {
	if spec.Model != "" {
		return nil, refusal.New(refusal.NoAgent, "%s", spec.Model)
	}
	out, in := io.Pipe()
	c := &cat{out, in, sync.OnceValue(func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.running--
		return in.CloseWithError(errors.New("killed"))
	})}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.specs, m.cats, m.running = append(m.specs, spec), append(m.cats, c), m.running+1
	m.most = max(m.most, m.running)
	return &agent.Process{
		ReadWriteCloser: c, Setup: agent.Setup{Cwd: "/there", PictureLog: &agent.PictureLog{}},
		DroppedPicture: func(context.Context) bool { return spec.Instructions == "Drop pictures." },
	}, nil
}

func (m *machine) Forget(session string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forgotten = append(m.forgotten, session)
	return nil
}

func (*machine) Shelve(string) ([]agent.KeptFolder, error) { return nil, nil }

// now is a copy of m that is safe to read.
func (m *machine) now() *machine {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &machine{specs: m.specs, cats: m.cats, running: m.running, most: m.most, forgotten: m.forgotten}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) error { return err }

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func refused(t testing.TB, err error, code refusal.Code, part string) {
	t.Helper()
	if !refusal.Is(err, code) || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want %s with %q", err, code, part)
	}
}
