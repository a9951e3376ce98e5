package feishu

import (
	"errors"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"amux/bridge"
	"amux/runtime/state"
	"amux/runtime/turn"
	standin "amux/testdata/standin/feishu"
)

// Each panic here is a real one, from a part that the bot was not given.
func TestAPanicEndsOnlyItsEventOrPost(t *testing.T) {
	server, home := standin.Start(standin.Team), t.TempDir()
	defer server.Close()
	store, err := state.Open(t.Context(), home)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var log strings.Builder
	config := Config{AppID: server.ID, AppSecret: server.Secret, BaseURL: server.URL}
	bot, err := Claim(home, config, zerolog.New(zerolog.SyncWriter(&log)))
	if err != nil {
		t.Fatal(err)
	}
	defer bot.Close()
	bot.router, bot.turns, bot.posts = bridge.NewRouter(nil, nil, bridge.English), t.Context(), t.Context()
	bot.identity.Store(&identity{owners: []string{server.Owner}})
	receive := func(from string) error {
		m := server.Write(standin.Message{Chat: "oc_1", From: from, Content: standin.Text("Hello there.")}, false)
		_, err := bot.receive(t.Context(), server.Received(m))
		return err
	}

	if err := receive(server.Owner); !errors.Is(err, errPanic) {
		t.Errorf("with no inbox, an event got %v, so Feishu would not resend it", err)
	}
	bot.inbox = store.Inbox(server.ID)
	// The router has no hub, so the owner's message panics. The stranger's is behind it in the same chat.
	if err := errors.Join(receive(server.Owner), receive("ou_stranger")); err != nil {
		t.Fatal(err)
	}
	bot.sorter.close()
	bot.sorter.release(bot.dispatch)
	bot.running.Wait()
	if left, err := bot.inbox.Leftovers(t.Context()); len(left) > 0 || err != nil {
		t.Errorf("the next start would run %v again (%v)", left, err)
	}

	x := bot.newExchange(&request{id: "om_0"}, conversationID{Chat: "oc_1"})
	if _, err := x.Show(t.Context(), bridge.Event{Type: bridge.Published, Preview: new(turn.Preview)}); !errors.Is(err, errPanic) {
		t.Errorf("a publication of nothing got %v", err)
	}
	if _, err := x.Show(t.Context(), bridge.Event{Type: bridge.Notice, Text: "Still here."}); err != nil {
		t.Error(err)
	}

	var posts string
	for _, post := range server.Posts() {
		posts += post.Content
	}
	for _, want := range []string{"hit a bug", "ou_stranger", "Still here."} {
		if !strings.Contains(posts, want) {
			t.Errorf("no %q in %s", want, posts)
		}
	}
	if n := strings.Count(log.String(), `"stack":`); n != 3 {
		t.Errorf("the log has %d stacks, want 3: %s", n, &log)
	}
}
