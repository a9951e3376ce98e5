package hub

import (
	"context"
	"io/fs"
	"slices"
	"testing"
	"time"

	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

func TestACommandAfterAPausePutsOffNoRefresh(t *testing.T) {
	f := newFixture(t)
	f.Refresh = Refresh(10 * time.Minute)
	f.withFakeClock(t, func(t *testing.T, h *Hub) {
		publish := func(write change.Writer) {
			send(h, "edits", owner, "", func(ctx context.Context, t *Turn) error { return t.Preview(ctx, write) }).wait()
			send(h, "edits", owner, "", func(ctx context.Context, t *Turn) error {
				return t.AsOwner(ctx, func(ctx context.Context, c *approval.Call) error { return c.PublishShown(ctx) })
			}).wait()
		}
		refreshed := func() bool {
			return slices.Contains(send(h, "talk", member, "", answer).wait().posts, turn.Post(turn.Refreshed))
		}
		publish(change.Apply(dba, ""))
		send(h, "talk", owner, "", func(ctx context.Context, t *Turn) error { return t.Use(ctx, dba) }).wait()
		refreshed()
		publish(change.Rewrite(dba, experts.Reader{}, func(fs.FS) (before, after skills.Files, _ error) {
			return nil, skills.Files{"profiles/dba/notes.md": {Data: []byte("New.\n")}}, nil
		}))
		if refreshed() {
			t.Error("a conversation that goes on was refreshed")
		}
		pass(time.Duration(f.Refresh))
		send(h, "talk", member, "", func(context.Context, *Turn) error { return nil }).wait()
		if !refreshed() {
			t.Error("the member did not get the published revision")
		}
	})
}
