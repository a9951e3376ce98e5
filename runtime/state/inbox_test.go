package state

import (
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func openInbox(t *testing.T) *Inbox {
	store, err := Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store.Inbox("cli_a")
}

func TestInboxRunsEachMessageOnce(t *testing.T) {
	in := openInbox(t)
	var (
		deliveries   sync.WaitGroup
		fresh, begun atomic.Int32
	)
	count := func(n *atomic.Int32) func(bool, error) {
		return func(yes bool, err error) {
			if err != nil {
				t.Error(err)
			} else if yes {
				n.Add(1)
			}
		}
	}
	for i := range 200 {
		deliveries.Go(func() {
			count(&fresh)(in.Record(t.Context(), fmt.Sprint(i%50), nil))
			count(&begun)(in.Begin(t.Context(), fmt.Sprint(i%50)))
		})
	}
	deliveries.Wait()
	if fresh.Load() != 50 || begun.Load() != 50 {
		t.Errorf("of 50 messages, %d were new and %d began", fresh.Load(), begun.Load())
	}
}

func TestInboxStages(t *testing.T) {
	in, ctx := openInbox(t), t.Context()
	expect := func(want bool) func(bool, error) {
		return func(got bool, err error) {
			t.Helper()
			if got != want || err != nil {
				t.Errorf("got %t, %v; want %t", got, err, want)
			}
		}
	}
	for _, id := range []string{"waiting", "begun", "done"} {
		expect(true)(in.Record(ctx, id, []byte(id)))
	}
	expect(true)(in.Begin(ctx, "begun"))
	expect(true)(true, in.Finish(ctx, "done"))
	expect(false)(in.Begin(ctx, "done"))
	expect(true)(true, in.Finish(ctx, "recalled"))
	expect(true)(true, in.Prune(ctx, time.Now().Add(-time.Hour)))
	expect(false)(in.Record(ctx, "recalled", nil))
	expect(true)(in.store.Inbox("cli_b").Record(ctx, "done", nil))

	expect(true)(true, in.Prune(ctx, time.Now().Add(time.Hour)))
	left, err := in.Leftovers(ctx)
	expect(true)(reflect.DeepEqual(left, []Leftover{{"waiting", []byte("waiting"), false}, {"begun", []byte("begun"), true}}), err)
	expect(true)(in.Record(ctx, "done", nil))
}
