package terminal

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"amux/bridge"
	"amux/bridge/visible"
	"amux/runtime/turn"
)

func TestRepliesKeepOnlyTheJoinersOfEmoji(t *testing.T) {
	const emoji = "👩🏽\u200d💻 🏳\ufe0f\u200d🌈"
	got := style{}.event(bridge.Event{Post: turn.Reply(""), Text: emoji + "\u200d\u200d a\u200db"})
	equal(t, got, replyBar+emoji+"\u200d<U+200D> a<U+200D>b\n")
}

// awkward makes texts that are rich in what terminals obey, hide or draw wide.
var awkward = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOf(rapid.OneOf(
		rapid.SampledFrom([]string{"\r", "\n", "\t", " ", "\x1b[", "\u200d", "\ufe0f", "\u202e", "\u009b", "\xe4", "👩", "中", "word"}),
		rapid.StringN(0, 4, -1),
	)).Draw(t, "parts"), "")
})

func TestAReplyIsTheSameHoweverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := awkward.Draw(t, "text")
		want := style{}.event(bridge.Event{Post: turn.Reply(""), Text: text})
		r, got := newReply(style{}), ""
		for text != "" {
			n := rapid.IntRange(1, len(text)).Draw(t, "cut")
			got, text = got+r.add(text[:n]), text[n:]
		}
		if got += r.flush(); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestWrapLosesNothingAndFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := strings.ReplaceAll(visible.Text(awkward.Draw(t, "text")), "\n", "")
		columns := rapid.IntRange(1, 40).Draw(t, "columns")
		rows := wrap(line, columns)
		if strings.Join(rows, "") != line {
			t.Fatalf("got %q", rows)
		}
		for _, row := range rows {
			if cells(prompt+row) >= columns && firstCharacter(row) < len(row) {
				t.Fatalf("%q is too wide", row)
			}
		}
	})
}

func TestADiffIsColouredByPosition(t *testing.T) {
	var diff, want string
	s := style{coloured: true}
	for _, line := range []struct {
		colour colour
		text   string
	}{
		{bold, "diff --git a/x b/x"}, {bold, "--- a/x"}, {bold, "+++ b/x"}, {cyan, "@@ -1,2 +1,2 @@"},
		{plain, " diff --git"}, {red, "--- x"}, {green, "+++ y"}, {plain, `\ No newline at end of file`},
		{bold, "diff --git a/y b/y"}, {bold, "--- a/y"},
	} {
		diff, want = diff+line.text+"\n", want+s.paint(line.colour, line.text)+"\n"
	}
	equal(t, s.diff(diff), want)
}

func TestOwnWordsWrapBetweenWords(t *testing.T) {
	for line, want := range map[string]string{
		"Short, so it stays.":                        "Short, so it stays.",
		"Then send /restart --refresh-profile today": "Then send /restart\n  --refresh-profile\n  today",
		"You may now talk to local/reviewer.":        "You may now talk to\n  local/reviewer.",
		"  /new: begin a new Session with it":        "  /new: begin a new\n    Session with it",
		"│ a model wrote all this. Published.":       "│ a model wrote all\n│ this. Published.",
		"直接说出想让专家有什么改变。":                             "直接说出想让专家有什\n  么改变。",
	} {
		equal(t, strings.Join(wrapIndented(line, 24), "\n"), want)
	}
}
