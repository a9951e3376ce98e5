package terminal

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var (
	reverseVideo = strings.NewReplacer("\x1b[7m", "«", "\x1b[27m", "»")
	anyColour    = regexp.MustCompile("\x1b\\[[0-9]+m")
)

func TestChangedWordsAreMarked(t *testing.T) {
	for name, want := range map[string]string{
		"a word":            "-Report «every» problem that you find.\n+Report «each» problem that you find.\n",
		"words in a row":    "-Be «kind and brief» in every review you write.\n+Be «very blunt indeed» in every review you write.\n",
		"Chinese":           "-请检查每一个«锁»的顺序。\n+请检查每一个«事务»的顺序。\n",
		"a line more":       "-Check «names» first.\n+Check «locks» first.\n+«Then stop»«»\n",
		"no last newline":   "-Keep it «short» and plain\n\\ No newline at end of file\n+Keep it «brief» and plain\n",
		"only added":        " Old.\n+New.\n",
		"nothing in common": "-Check naming.\n+Answer briefly, always!\n",
		"apart":             "-Take one lock.\n Between.\n+Take two locks.\n",
	} {
		want = "--- a/one\n+++ b/two\n@@ -1 +1 @@\n" + strings.ReplaceAll(want, "«»", "")
		diff := strings.NewReplacer("«", "", "»", "").Replace(want)
		if got := anyColour.ReplaceAllString(reverseVideo.Replace(style{coloured: true}.diff(diff)), ""); got != want {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func TestMarksLeaveGitsBytesAlone(t *testing.T) {
	lines := rapid.SliceOf(rapid.StringMatching(`[-+ ]((lock|key|锁|é|\.|-|\t| ){0,12})`))
	rapid.Check(t, func(t *rapid.T) {
		diff := strings.Join(append([]string{"@@ -1 +1 @@"}, lines.Draw(t, "lines")...), "\n") + "\n"
		if got := anyColour.ReplaceAllString(style{coloured: true}.diff(diff), ""); got != diff || (style{}).diff(diff) != diff {
			t.Fatalf("got %q", got)
		}
	})
}
