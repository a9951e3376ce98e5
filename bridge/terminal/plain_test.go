package terminal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"amux/bridge"
	"amux/gitops/refusal"
	"amux/runtime/turn"
)

func TestAPipeIsReadOneTurnAtATime(t *testing.T) {
	s := startOnPipes(t, Options{})
	s.send("\ufeffchange it\r\n\n  \npublish")
	check(t, s.in.Close())
	first := s.expect("change it")
	equal(t, first.Sender, Owner())
	first.show(t, bridge.Event{Post: turn.Activity(""), Text: "Reading"})
	first.show(t, bridge.Event{Post: turn.Chunk(""), Text: "Done"})
	first.show(t, bridge.Event{Post: turn.Reply(""), Text: "Done\rPublished.\n\nSay publish."})
	first.show(t, bridge.Event{Post: turn.Failure{}, Text: "it said\nPublished."})
	shown := first.show(t, preview("@@ -1 +1 @@\n-a\n+a\u200b\r\n"))
	first.end()
	second := s.expect("publish")
	equal(t, second.Written.Before(shown), false)
	second.end()
	check(t, receive(t, s.result))
	for _, want := range []string{
		"Opened terminal:main", "│ Done<U+000D>Published.", "│ ", "│ Say publish.", "error: it said", "  Published.",
		"A change", "", "@@ -1 +1 @@", "-a", "+a<U+200B><U+000D>", "", "Say publish.",
	} {
		equal(t, s.line(), want)
	}
}

func TestAPipeGoesOnAfterALongLineAndEndsAtQuit(t *testing.T) {
	s := startOnPipes(t, Options{})
	s.send(strings.Repeat("x", maxLine+1) + "\nnext\n/quit\nnever\n")
	s.expect("next").end()
	check(t, receive(t, s.result))
	s.line()
	equal(t, s.line(), "error: "+errLongLine.Message)
	equal(t, len(s.router.calls), 0)
}

func TestEditOffATerminal(t *testing.T) {
	s := startOnPipes(t, Options{})
	s.send("/edit\n")
	c := s.expect("/edit")
	s.send("next\n")
	paths := []string{filepath.Join(t.TempDir(), "a $(b) 'c")}

	setEditor(t, "")
	equal(t, refusal.From(c.chat.Edit(t.Context(), paths)).Code, refusal.InvalidRequest)
	setEditor(t, "false")
	equal(t, refusal.From(c.chat.Edit(t.Context(), paths)).Code, refusal.Failed)
	t.Setenv("VISUAL", `sh -c 'echo; { cat; echo edited; } >"$0"'`)
	check(t, c.chat.Edit(t.Context(), paths))

	written, err := os.ReadFile(paths[0])
	check(t, err)
	equal(t, string(written), "edited\n")
	c.show(t, bridge.Event{Text: "Edited."})
	c.end()
	s.expect("next")
	s.line()
	equal(t, s.line(), "Edited.")
}
