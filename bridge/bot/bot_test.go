package bot

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"amux/bridge"
	"amux/runtime/state"
	"amux/runtime/turn"
)

// A textPlatform takes only plain text. Its events read "ID SENDER", and are private messages in one chat.
type textPlatform struct {
	Platform

	mu    sync.Mutex
	posts []string
}

func (*textPlatform) Traits() Traits              { return Traits{Rate: rate.Inf, MaxText: 1000, CommandMark: "!"} }
func (*textPlatform) Identity() Identity          { return Identity{Owners: []string{"owner"}} }
func (*textPlatform) Classify(error) Failure      { return Temporary }
func (*textPlatform) File(string, []byte) Message { return refuse }

func refuse(context.Context, Target) (Sent, error) { return Sent{}, errors.ErrUnsupported }

func (*textPlatform) MarkBusy(context.Context, string) (string, error) {
	return "", errors.ErrUnsupported
}

func (*textPlatform) Parse(event []byte) *Incoming {
	id, from, _ := strings.Cut(string(event), " ")
	return &Incoming{Kind: Answer, ID: id, From: from, Human: true, Chat: "chat", Private: true, Text: "Hello there."}
}

func (p *textPlatform) Text(text string) []Message {
	return []Message{func(context.Context, Target) (Sent, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.posts = append(p.posts, text)
		return Sent{}, nil
	}}
}

var testName = Name{Platform: "test", ID: "app", Label: "team"}

// newTestBot returns a bot whose router has no hub.
func newTestBot(t *testing.T, log zerolog.Logger) (*Bot, *textPlatform) {
	home, platform := t.TempDir(), &textPlatform{}
	store, err := state.Open(t.Context(), home)
	if err != nil {
		t.Fatal(err)
	}
	b, err := Claim(home, testName, Settings{}, platform, log)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(b.Close(), store.Close()) })
	b.router, b.inbox, b.turns, b.posts = bridge.NewRouter(bridge.Services{}, bridge.English), store.Inbox(testName.ID), t.Context(), t.Context()
	return b, platform
}

func TestClaimOutwaitsACheckup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := t.TempDir()
		first, err := testName.lock(home)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := testName.lock(home); err == nil || !strings.Contains(err.Error(), "already running") {
			t.Errorf("a second claim got %v", err)
		}
		_ = first.Close()

		checkup := flock.New(testName.lockFile(home))
		if held, err := checkup.TryRLock(); !held {
			t.Fatal(err)
		}
		time.AfterFunc(claimTime/2, func() { _ = checkup.Close() })
		second, err := testName.lock(home)
		if err != nil {
			t.Fatal(err)
		}
		_ = second.Close()
	})
}

func TestSenderWhomAShutdownCouldNotTellIsLeftForTheNextStart(t *testing.T) {
	b, platform := newTestBot(t, zerolog.Nop())
	turns, interrupt := context.WithCancelCause(t.Context())
	interrupt(errShutdown)
	b.turns = turns

	silenced := turns
	for id, posts := range map[string]context.Context{"told": t.Context(), "untold": silenced} {
		b.posts = posts
		if _, err := b.inbox.Record(t.Context(), id, []byte("{}")); err != nil {
			t.Fatal(err)
		}
		r := b.newResponder(&Incoming{ID: id}, ConversationID{Chat: "chat"})
		if err := r.Begin(t.Context()); err != nil {
			t.Fatal(err)
		}
		r.finish()
	}
	left, err := b.inbox.Leftovers(t.Context())
	if err != nil || len(platform.posts) != 1 || len(left) != 1 || left[0].ID != "untold" || !left[0].Begun {
		t.Errorf("got %v, %v after the posts %q", left, err, platform.posts)
	}
}

// Each panic here is a real one, from a part that the bot was not given.
func TestAPanicEndsOnlyItsEventOrPost(t *testing.T) {
	var log strings.Builder
	b, platform := newTestBot(t, zerolog.New(zerolog.SyncWriter(&log)))
	receive := func(event string) error {
		_, err := b.receive(t.Context(), []byte(event))
		return err
	}

	inbox := b.inbox
	b.inbox = nil
	if err := receive("1 owner"); !errors.Is(err, errPanic) {
		t.Errorf("with no inbox, an event got %v, so it would not be sent again", err)
	}
	b.inbox = inbox
	// The router has no hub, so the owner's message panics. The stranger's is behind it in the same chat.
	if err := errors.Join(receive("2 owner"), receive("3 stranger")); err != nil {
		t.Fatal(err)
	}
	b.sorter.close()
	b.sorter.release(b.dispatch)
	b.running.Wait()
	if left, err := b.inbox.Leftovers(t.Context()); len(left) > 0 || err != nil {
		t.Errorf("the next start would run %v again (%v)", left, err)
	}

	r := b.newResponder(&Incoming{ID: "4"}, ConversationID{Chat: "chat"})
	if _, err := r.Show(t.Context(), bridge.Event{Post: turn.Preview{}}); !errors.Is(err, errPanic) {
		t.Errorf("with no way to draw a diff, a preview got %v", err)
	}
	if _, err := r.Show(t.Context(), bridge.Event{Text: "Still here."}); err != nil {
		t.Error(err)
	}

	posts := strings.Join(platform.posts, "\n")
	for _, want := range []string{"hit a bug", "stranger", "Still here."} {
		if !strings.Contains(posts, want) {
			t.Errorf("no %q in %s", want, posts)
		}
	}
	if n := strings.Count(log.String(), `"stack":`); n != 3 {
		t.Errorf("the log has %d stacks, want 3: %s", n, &log)
	}
}

func TestOnlyCommandsChangeTheirMark(t *testing.T) {
	b, _ := newTestBot(t, zerolog.Nop())
	for typed, want := range map[string]string{
		"!use local/dba": "/use local/dba", "!Publish": "/Publish", "/new": "/new",
		"!important": "!important", "! new": "! new", "new": "new", "!publish?": "!publish?",
	} {
		if got := b.withSlash(typed); got != want {
			t.Errorf("%q reads as %q, want %q", typed, got, want)
		}
	}
	for text, want := range map[string]string{
		"/new, or /use local/new.": "!new, or !use local/new.", "发送 /help。/new": "发送 !help。!new",
		"See /status/page, /usr and https://example.com/help": "See /status/page, /usr and https://example.com/help",
	} {
		if got := b.withMarks(bridge.Event{Text: text}).Text; got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
		if got := b.withMarks(bridge.Event{Post: turn.Reply(""), Text: text}).Text; got != text {
			t.Errorf("a model's %q is shown as %q", text, got)
		}
	}
}
