package consent

import (
	"testing"
	"time"

	"amux/runtime/turn"
)

func TestAPreviewCanBeConfirmedAfterTheClockIsSetBack(t *testing.T) {
	started := time.Now()
	for _, c := range []struct {
		name                  string
		shown, ahead, written time.Duration // after the start
		confirms              bool
	}{
		{"this machine's clock was ahead", 24 * time.Hour, 0, time.Second, true},
		{"written before the start", 24 * time.Hour, 0, -time.Second, false},
		{"the chat's clock is ahead, and it was written before the diff", 50 * time.Minute, time.Hour, 40 * time.Minute, false},
		{"the chat's clock is ahead, and it was written after the diff", 50 * time.Minute, time.Hour, 55 * time.Minute, true},
	} {
		state := State{Shown: Shown{ID: "p", At: started.Add(c.shown)}, Ahead: c.ahead}.Loaded(started)
		binding := state.Bind(turn.Message{Sender: turn.Sender{Role: turn.Owner}, Text: "publish", Written: started.Add(c.written)})
		if got := state.Saw(binding); got != c.confirms {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
