package shorten

import "testing"

func TestCutsBetweenCharactersAndMarksOnlyACut(t *testing.T) {
	for _, c := range []struct {
		limit        int
		bytes, runes string
	}{
		{0, "…", "…"},
		{2, "a…", "a发…"},
		{3, "a…", "a发布"},
		{4, "a发…", "a发布"},
		{7, "a发布", "a发布"},
	} {
		if got := Bytes("a发布", c.limit, "…"); got != c.bytes {
			t.Errorf("%d bytes: got %q, want %q", c.limit, got, c.bytes)
		}
		if got := Runes("a发布", c.limit, "…"); got != c.runes {
			t.Errorf("%d characters: got %q, want %q", c.limit, got, c.runes)
		}
	}
}

func TestAListCountsWhatItLeavesOut(t *testing.T) {
	for limit, want := range map[int]string{1: "a and 2 more", 2: "a, b and 1 more", 3: "a, b, c", 4: "a, b, c"} {
		if got := List([]string{"a", "b", "c"}, limit); got != want {
			t.Errorf("%d names: got %q, want %q", limit, got, want)
		}
	}
}
