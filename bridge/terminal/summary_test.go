package terminal

import (
	"strings"
	"testing"

	"amux/bridge"
	"amux/runtime/turn"
)

func TestASummaryThatScrollsAwayIsRepeated(t *testing.T) {
	const head = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n"
	for name, c := range map[string]struct {
		terminal bool
		lines    string
		want     int
	}{
		"short":           {true, "+a\n", 1},
		"many lines":      {true, strings.Repeat("+a\n", 20), 2},
		"one long line":   {true, "+" + strings.Repeat("规", 800) + "\n", 2},
		"not at a screen": {false, strings.Repeat("+a\n", 99), 1},
	} {
		// With no output to measure, the screen has 24 rows of 80 columns.
		got := style{terminal: c.terminal}.event(bridge.Event{Post: turn.Preview{Diff: head + c.lines}, Text: "Warning", Footer: "Say"})
		if n := strings.Count(got, "Warning\n"); n != c.want || c.want == 2 && !strings.HasSuffix(got, "Warning\nSay\n") {
			t.Errorf("%s: the summary stands %d times, want %d:\n%s", name, n, c.want, got)
		}
	}
}
