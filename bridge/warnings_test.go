package bridge

import (
	"slices"
	"strings"
	"testing"

	"amux/runtime/turn"
	"amux/skills"
)

func TestManyWarningsOfOneKindShareALine(t *testing.T) {
	var p turn.Preview
	for code, paths := range map[skills.WarningCode]string{"few": "ab", "several": "abcd", "many": "abcdefghijkl"} {
		for path := range strings.SplitSeq(paths, "") {
			p.Warnings = append(p.Warnings, skills.Warning{Code: code, Path: path, Message: "look"})
		}
	}
	want := []string{
		"Warning (few): a: look", "Warning (few): b: look",
		"Warning (many): a, b, c, d, e, f, g, h, i, j and 2 more: look", "Warning (several): a, b, c, d: look",
	}
	if got := slices.Sorted(slices.Values(warningLines(English, p))); !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}
