package hub

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/turn"
)

func TestTurnsRunInOrderAndTheGrantEndsWithEach(t *testing.T) {
	newFixture(t).withFakeClock(t, func(t *testing.T, h *Hub) {
		var (
			order []int
			last  turn.Caller
			r     *reply
		)
		for i := range 5 {
			r = send(h, "a", owner, "", func(_ context.Context, turn *Turn) error {
				if last.Authorize() == nil || turn.Caller().Authorize() != nil {
					t.Errorf("in turn %d, the grant is not this turn's alone", i)
				}
				time.Sleep(time.Duration(5-i) * time.Second)
				order, last = append(order, i), turn.Caller()
				return nil
			})
		}
		if r.wait(); !slices.Equal(order, []int{0, 1, 2, 3, 4}) {
			t.Errorf("the turns ran in the order %v", order)
		}
	})
}

func TestOnlyAnOwnerOrTheFirstSenderMayStop(t *testing.T) {
	newFixture(t).withFakeClock(t, func(t *testing.T, h *Hub) {
		block, began := blocking()
		running, queued := send(h, "a", owner, "", block), send(h, "a", member, "", answer)
		<-began
		if _, err := h.Stop(t.Context(), turn.Conversation{Key: "a"}, member); !refusal.Is(err, refusal.NotAuthorized) {
			t.Errorf("a member's stop ended with %v", err)
		}
		if stopped := must(h.Stop(t.Context(), turn.Conversation{Key: "a"}, owner)); stopped.Turns != 2 {
			t.Errorf("stopped %+v", stopped)
		}
		for _, r := range []*reply{running, queued} {
			if !slices.Equal(r.wait().posts, []turn.Post{turn.Stopped}) {
				t.Errorf("a stopped turn posted %v", r.posts)
			}
		}
	})
}

// If Submit or Stop waited for the database, this would hang until SQLite gave up, and the new chat would fail.
func TestALockedDatabaseHoldsUpNoOtherChat(t *testing.T) {
	f := newFixture(t)
	h := must(New(f.Options))
	defer h.Close()
	block, began := blocking()
	running := send(h, "a", owner, "", block)
	<-began

	rival := must(sql.Open("sqlite", "file:"+filepath.Join(f.Home, "state.db")+"?_txlock=immediate"))
	defer rival.Close()
	lock := must(rival.BeginTx(t.Context(), nil))
	arriving := send(h, "new", owner, "", answer)
	must(h.Stop(t.Context(), turn.Conversation{Key: "a"}, owner))
	running.wait()
	_ = lock.Rollback()
	if failure, failed := find[turn.Failure](arriving); failed {
		t.Errorf("the new chat failed: %v", failure.Err)
	}
}

type panickingOutlet struct{}

func (panickingOutlet) Post(context.Context, turn.Post) (time.Time, error) { panic("in a bridge") }

func TestAPanicEndsOnlyItsTurn(t *testing.T) {
	newFixture(t).withFakeClock(t, func(t *testing.T, h *Hub) {
		if _, failed := find[turn.Failure](send(h, "a", owner, "", func(context.Context, *Turn) error { panic("in a handler") })); !failed {
			t.Error("the chat was not told")
		}
		<-h.Submit(t.Context(), turn.Message{Conversation: turn.Conversation{Key: "a"}, Sender: owner}, panickingOutlet{}, answer)
		if next := send(h, "a", owner, "", answer).wait(); !slices.Contains(next.posts, turn.Post(turn.EmptyReply)) {
			t.Errorf("the next turn posted %v", next.posts)
		}
	})
}

func TestAConfirmationIsBoundWhenItArrives(t *testing.T) {
	f := newFixture(t)
	f.withFakeClock(t, func(t *testing.T, h *Hub) {
		send(h, "a", owner, "", func(ctx context.Context, turn *Turn) error {
			time.Sleep(time.Second)
			return f.previewing(ctx, turn)
		})
		if failure, _ := find[turn.Failure](send(h, "a", owner, "publish", answer)); !refusal.Is(failure.Err, refusal.ConfirmationRequired) {
			t.Errorf("a confirmation that came before its preview ended with %v", failure.Err)
		}
		if _, published := find[turn.Published](send(h, "a", owner, "publish", answer)); !published {
			t.Error("a later one published nothing")
		}
	})
}

func TestARefusalOfAuthorityIsLoggedWithoutTheMessage(t *testing.T) {
	var log strings.Builder
	f := newFixture(t)
	f.Log = zerolog.New(&log)
	f.withFakeClock(t, func(t *testing.T, h *Hub) {
		send(h, "a", member, "/apply local/dba private words", f.previewing).wait()
		if line := log.String(); !strings.Contains(line, `"sender":"test:member","request":"/apply"`) || strings.Contains(line, "private") {
			t.Errorf("the log holds: %s", line)
		}
	})
}

func TestATurnGoesOnInTheSessionThatItBegan(t *testing.T) {
	f := newFixture(t)
	f.withFakeClock(t, func(t *testing.T, h *Hub) {
		r := send(h, "a", owner, "", func(ctx context.Context, turn *Turn) error {
			return errors.Join(turn.New(ctx), turn.Status(ctx).Unavailable, f.previewing(ctx, turn))
		})
		if _, shown := find[turn.Preview](r); !shown || len(r.posts) != 1 {
			t.Errorf("the turn posted %v", r.posts)
		}
	})
}
