package diff

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// spell writes a diff again, with «» around what is marked.
func spell(diff string) string {
	var out strings.Builder
	for line := range Marked(diff) {
		out.WriteString(line.Sign())
		for piece, changed := range line.Pieces() {
			if changed {
				piece = "«" + piece + "»"
			}
			out.WriteString(piece)
		}
		out.WriteString("\n")
	}
	return out.String()
}

var unmark = strings.NewReplacer("«", "", "»", "")

func repeat(n int, format string) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

func TestChangedWordsAreMarked(t *testing.T) {
	for name, want := range map[string]string{
		"a word":            "-Report «every» problem that you find.\n+Report «each» problem that you find.\n",
		"words in a row":    "-Be «kind and brief» in every review you write.\n+Be «very blunt indeed» in every review you write.\n",
		"Chinese":           "-请检查每一个«锁»的顺序。\n+请检查每一个«事务»的顺序。\n",
		"a line more":       "-Check «names» before all else.\n+Check «locks» before all else.\n+«Then stop»\n",
		"wrapped again":     "-Read the whole change\n-before you answer.\n+Read the whole «long »change before\n+you answer.\n",
		"no last newline":   "-Keep it «short» and plain\n\\ No newline at end of file\n+Keep it «brief» and plain\n",
		"only added":        " Old.\n+New.\n",
		"nothing in common": "-Check naming.\n+Answer briefly, always!\n",
		"apart":             "-Take one lock.\n Between.\n+Take two locks.\n",
		"a word in each of many lines": repeat(500, "-Rule %d is about «tables» and rows.\n") +
			repeat(500, "+Rule %d is about «views» and rows.\n"),
		"many words in one line": "-" + repeat(70, "Rule %d is «old», ") + "\n+" + repeat(70, "Rule %d is «new», ") + "\n",
	} {
		want = "--- a/one\n+++ b/two\n@@ -1 +1 @@\n" + want
		if got := spell(unmark.Replace(want)); got != want {
			t.Errorf("%s: got\n%.500s", name, got)
		}
	}
}

func TestMarksLeaveGitsBytesAlone(t *testing.T) {
	lines := rapid.SliceOf(rapid.StringMatching(`[-+ ]((lock|key|锁|é|\.|-|\t|\r| ){0,12})`))
	rapid.Check(t, func(t *rapid.T) {
		diff := strings.Join(append([]string{"@@ -1 +1 @@"}, lines.Draw(t, "lines")...), "\n") + "\n"
		diff = strings.ReplaceAll(diff, "key", "\xe4")
		if got := unmark.Replace(spell(diff)); got != diff {
			t.Fatalf("got %q", got)
		}
	})
}

func TestEveryChangeOfWordsIsMarkedOrNoneIs(t *testing.T) {
	line := rapid.StringMatching(`(lock|key|锁|\.| ){0,20}`)
	rapid.Check(t, func(t *rapid.T) {
		var kept [2]string
		marked := false
		for l := range Marked("@@ -1 +1 @@\n-" + line.Draw(t, "old") + "\n+" + line.Draw(t, "new") + "\n") {
			for piece, changed := range l.Pieces() {
				if marked = marked || changed; !changed && l.Kind != Range {
					kept[l.Kind-Removed] += strings.ReplaceAll(piece, " ", "")
				}
			}
		}
		if marked && kept[0] != kept[1] {
			t.Fatalf("what is not marked differs: %q", kept)
		}
	})
}
