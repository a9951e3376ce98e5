package hub

import (
	"slices"
	"testing"
	"time"

	"amux/runtime/turn"
)

func TestSharingResumesAfterTheClockIsSetBack(t *testing.T) {
	f := newFixture(t)
	f.ShareConversations = true
	h := must(New(f.Options))
	defer h.Close()
	if err := f.Store.Activity().MarkTold(t.Context(), "a", time.Now().AddDate(1, 0, 0)); err != nil {
		t.Fatal(err)
	}
	for i, want := range []bool{true, false} {
		posts := send(h, "a", member, "Hello.", answer).wait().posts
		if told := slices.Contains(posts, turn.Post(turn.OwnersCanRead)); told != want {
			t.Errorf("message %d got the notice: %t, want %t", i+1, told, want)
		}
	}
}
