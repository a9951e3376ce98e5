package tunnel

import (
	"errors"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestEachFrameIsTakenOnceAndAGapBreaksThePipe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, taken := &pipe{inbox: make(chan []byte, 1)}, 0
		for _, step := range rapid.SliceOf(rapid.IntRange(-3, 2)).Draw(t, "steps") {
			label := strconv.Itoa(max(1, taken+step))
			err := p.take(t.Context(), label, []byte(label))
			if errors.Is(err, ErrBroken) != (step == 2) {
				t.Fatalf("frame %s after %d: %v", label, taken, err)
			}
			if label == strconv.Itoa(taken+1) {
				taken++
				if len(p.inbox) == 0 || string(<-p.inbox) != label {
					t.Fatalf("frame %s was not passed on", label)
				}
			}
			if len(p.inbox) > 0 {
				t.Fatalf("frame %s was passed on after %d", label, taken)
			}
		}
	})
}
