package terminal

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"amux/bridge"
	"amux/runtime/turn"
	"amux/skills"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

const patience = 30 * time.Second

// A call is one Submit, which the test answers.
type call struct {
	turn.Message
	chat bridge.Terminal
	end  func()
}

func (c call) show(t *testing.T, e bridge.Event) time.Time {
	t.Helper()
	at, err := c.chat.Show(t.Context(), e)
	check(t, err)
	return at
}

type fakeRouter struct {
	calls   chan call
	openErr error
}

func (r fakeRouter) Open(ctx context.Context, c turn.Conversation, chat bridge.Chat) error {
	if r.openErr != nil || chat == nil {
		return r.openErr
	}
	_, err := chat.Show(ctx, bridge.Event{Text: "Opened " + c.Key})
	return err
}

func (r fakeRouter) Submit(ctx context.Context, m turn.Message, chat bridge.Chat) <-chan struct{} {
	ended := make(chan struct{})
	end := sync.OnceFunc(func() { close(ended) })
	context.AfterFunc(ctx, end)
	r.calls <- call{m, chat.(bridge.Terminal), end}
	return ended
}

func (fakeRouter) Commands() []string { return []string{"/help", "/status", "/stop", "/publish"} }

func (fakeRouter) CompleteRef(_ context.Context, _ turn.Caller, name, _ string) []string {
	if name != "/use" {
		return nil
	}
	return []string{"reviewer", "审校", "审核"}
}

// A session is Run at work, seen from the far end of its input and output.
type session struct {
	t      *testing.T
	router fakeRouter
	in     *os.File
	out    *os.File
	lines  *bufio.Reader
	cancel context.CancelFunc
	result chan error
}

func start(t *testing.T, o Options, in, out *os.File) *session {
	ctx, cancel := context.WithCancel(t.Context())
	s := &session{
		t: t, router: fakeRouter{calls: make(chan call, 64)},
		in: in, out: out, lines: bufio.NewReader(out), cancel: cancel, result: make(chan error, 1),
	}
	var running sync.WaitGroup
	running.Go(func() { s.result <- Run(ctx, s.router, o) })
	t.Cleanup(running.Wait)
	return s
}

func startOnPipes(t *testing.T, o Options) *session {
	var in, out *os.File
	o.In, in = pipe(t)
	out, o.Out = pipe(t)
	check(t, out.SetReadDeadline(time.Now().Add(patience)))
	return start(t, o, in, out)
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

func (s *session) send(text string) {
	s.t.Helper()
	_, err := s.in.WriteString(text)
	check(s.t, err)
}

// expect returns the next Submit, which must carry text.
func (s *session) expect(text string) call {
	s.t.Helper()
	c := receive(s.t, s.router.calls)
	equal(s.t, c.Text, text)
	return c
}

func (s *session) line() string {
	s.t.Helper()
	line, err := s.lines.ReadString('\n')
	check(s.t, err)
	return strings.TrimSuffix(line, "\n")
}

func receive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func preview(diff string) bridge.Event {
	target := skills.Ref{Namespace: skills.Local, Name: "reviewer"}
	return bridge.Event{
		Text: "A change", Footer: "Say publish.",
		Post: turn.Preview{Target: target, Tree: "7ree", Diff: diff},
	}
}

func setEditor(t *testing.T, command string) {
	t.Setenv("VISUAL", "")
	t.Setenv("EDITOR", command)
}

func TestOpensErrorIsRuns(t *testing.T) {
	refused := errors.New("no such expert")
	for _, asJSON := range []bool{false, true} {
		in, out := pipe(t)
		equal(t, Run(t.Context(), fakeRouter{openErr: refused}, Options{In: in, Out: out, JSON: asJSON}), refused)
	}
}

func TestCancellingEndsARunThatWaitsForInput(t *testing.T) {
	for asJSON, line := range map[bool]string{false: "hi\n", true: `{"text":"hi"}` + "\n"} {
		s := startOnPipes(t, Options{JSON: asJSON})
		s.send(line)
		s.expect("hi").end()
		s.cancel()
		equal(t, receive(t, s.result), context.Canceled)
	}
}

func TestAClosedOutputEndsTheRun(t *testing.T) {
	for asJSON, line := range map[bool]string{false: "hi\n", true: `{"text":"hi"}` + "\n"} {
		s := startOnPipes(t, Options{JSON: asJSON})
		s.send(line)
		c := s.expect("hi")
		check(t, s.out.Close())
		_, err := c.chat.Show(t.Context(), preview("+x\n"))
		if err == nil || !errors.Is(receive(t, s.result), err) {
			t.Fatalf("Show returned %v, and Run did not", err)
		}
	}
}

func TestAnEventIsDatedOnceASlowReaderHasTakenIt(t *testing.T) {
	const size = 4 << 20 // more than a pipe holds
	r, w := pipe(t)
	shown := make(chan time.Time, 1)
	go func() {
		at, _ := deliver(w, strings.Repeat("x", size)+"\n")
		shown <- at
	}()
	_, err := io.CopyN(io.Discard, r, size/2)
	check(t, err)
	halfway := time.Now()
	_, err = io.CopyN(io.Discard, r, size/2)
	check(t, err)
	seen := time.Now()
	if at := receive(t, shown); at.Before(halfway) || at.After(seen) {
		t.Fatalf("dated %v, outside %v to %v", at, halfway, seen)
	}
}
