package skills

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNameFrom(t *testing.T) {
	for text, want := range map[string]Name{
		"My_Notes": "my-notes", "a--b-": "a--b-", "A--b-": "a-b", "Ｃ＃ Expert!": "c-expert", "Cafe\u0301": "café", "代码 审查": "代码-审查", "__": "",
		strings.Repeat("A", 63) + " b": Name(strings.Repeat("a", 63)),
	} {
		if got, ok := NameFrom(text); got != want || ok != (want != "") {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		name, ok := NameFrom(rapid.String().Draw(t, "text"))
		if _, err := ParseName(string(name)); ok && err != nil {
			t.Fatal(err)
		}
	})
}
