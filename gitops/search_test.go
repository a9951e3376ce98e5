package gitops

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSearchFindsExactlyTheLinesThatHoldTheText(t *testing.T) {
	t.Parallel()
	characters := []rune(`aAäÄяЯ锁 -\.*+?^$|()[]{}`)
	var lines []string
	for _, first := range characters {
		for _, second := range characters {
			lines = append(lines, string([]rune{'ä', first, second}))
		}
	}
	l := newTestHome(t, packWith(promptPath, strings.Join(lines, "\r\n"))).open(t)
	revision := current(t, l).Revision
	rapid.Check(t, func(r *rapid.T) {
		line := rapid.SampledFrom(lines).Filter(func(line string) bool { return line != "ä  " }).Draw(r, "line")
		for _, text := range []string{strings.ToUpper(line), strings.TrimPrefix(line, "ä")} {
			var found []string
			succeed(r, l.Search(t.Context(), revision, text, []string{promptPath}, func(line Line) bool {
				found = append(found, line.Text)
				return line.Path == promptPath && lines[line.Number-1] == line.Text
			}))
			want := slices.DeleteFunc(slices.Clone(lines),
				func(line string) bool { return !strings.Contains(strings.ToLower(line), strings.ToLower(text)) })
			if !slices.Equal(found, want) {
				r.Fatalf("%q is found in %q, want %q", text, found, want)
			}
		}
	})
}
