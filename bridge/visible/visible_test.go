package visible

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"a\tb\n中文 é ⚠️ \ufffd":   "a\tb\n中文 é ⚠️ \ufffd",
		"\x1b[2J\a\x7f":          "<U+001B>[2J<U+0007><U+007F>",
		"a\r\nb\rc\r":            "a\nb<U+000D>c<U+000D>",
		"\u009b\x9b\xe4\xb8":     "<U+009B><9B><E4><B8>",
		"\u202e\u2066\u2028":     "<U+202E><U+2066><U+2028>",
		"\u200b\ufeff\u3164":     "<U+200B><U+FEFF><U+3164>",
		"a\ufe0f\U000e0041":      "a<U+FE0F><U+E0041>",
		"👩\u200d💻 ⚠\ufe0f\ufe0f": "👩<U+200D>💻 ⚠\ufe0f<U+FE0F>",
	} {
		if got := Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTextLeavesNothingHidden(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := Text(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text"))
		obeyed := func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf) }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, obeyed) || Text(got) != got {
			t.Fatalf("got %q", got)
		}
	})
}
