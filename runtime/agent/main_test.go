package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"amux/gitops/refusal"
	"amux/runtime/agent/builtin"
)

// TestMain lets the test binary play the processes that the tests start.
func TestMain(m *testing.M) {
	switch role := append(os.Args, "")[1]; role {
	case BuiltinCommand:
		if err := builtin.Serve(context.Background(), os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	case RelayCommand:
		must(0, builtin.Relay(context.Background(), os.Args[2], os.Stdin, os.Stdout))
	case "fake":
		runFake(os.Args[2:])
	case "host":
		runHost(os.Args[2], os.Args[3])
	default:
		must(0, os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")) // or each child lingers for a second
		goleak.VerifyTestMain(m)
	}
}

// runHost is an amux that starts an agent, says so, and waits to be killed.
func runHost(home, fifo string) {
	local := must(NewLocal(LocalOptions{Home: home, Agents: map[string]Config{"a": fake()}}))
	conn := must(Start(context.Background(), local, Spec{Session: "s"}, zerolog.Nop()))
	fmt.Println(must(askText(context.Background(), conn, "spawn "+fifo, nil)))
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = conn.Close()
}

// askText runs a turn of text alone, and returns its reply.
func askText(ctx context.Context, conn *Conn, text string, on func(Update)) (string, error) {
	answer, err := conn.Ask(ctx, Prompt{Text: text}, on)
	return answer.Text, err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// A rig is a home with one agent, called a.
type rig struct {
	*testing.T
	*Local
	output   *logBuffer
	timeouts timeouts
}

func newRig(t *testing.T, config Config) *rig {
	return newRigWith(t, LocalOptions{Home: t.TempDir(), Agents: map[string]Config{"a": config}})
}

func newRigWith(t *testing.T, options LocalOptions) *rig {
	output := &logBuffer{}
	options.Log = zerolog.New(output)
	r := &rig{t, must(NewLocal(options)), output, timeouts{start: time.Minute, cancel: time.Minute, silence: time.Minute}}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func (r *rig) tryStart(spec Spec) (*Conn, error) {
	spec.Session = "s1"
	placement, err := r.Place(r.Context(), Want{})
	if err != nil {
		return nil, err
	}
	spec.Placement = placement
	conn, err := start(r.Context(), r.Local, spec, r.log, r.timeouts)
	if err == nil {
		r.Cleanup(func() {
			if err := conn.Close(); err != nil {
				r.Error(err)
			}
		})
	}
	return conn, err
}

func (r *rig) start(spec Spec) *Conn {
	r.Helper()
	conn, err := r.tryStart(spec)
	if err != nil {
		r.Fatal(err)
	}
	return conn
}

// say runs a turn that must end well.
func (r *rig) say(conn *Conn, text string) string {
	r.Helper()
	reply, err := askText(r.Context(), conn, text, nil)
	if err != nil {
		r.Fatalf("%.40q: %v", text, err)
	}
	return reply
}

// interrupt cancels a turn at its first update.
func (r *rig) interrupt(conn *Conn, text string) {
	r.Helper()
	stopped := errors.New("stopped")
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	if _, err := askText(ctx, conn, text, func(Update) { cancel(stopped) }); !errors.Is(err, stopped) {
		r.Fatalf("got %v, want the cause of the cancellation", err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %.300q, want %.300q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.900q", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("found %q in %.900q", part, text)
		}
	}
}

func refused(t testing.TB, err error, code refusal.Code, parts ...string) {
	t.Helper()
	if !refusal.Is(err, code) {
		t.Fatalf("got %v, want %s", err, code)
	}
	contains(t, err.Error(), parts...)
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
