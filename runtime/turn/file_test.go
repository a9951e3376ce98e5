package turn

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestAFileNameChoosesNoFolder(t *testing.T) {
	piece := rapid.SampledFrom([]string{"/", `\`, ".", "..", " ", "\n", "\x00", "\u202e", "\xff", "a.pdf", strings.Repeat("库", 50)})
	rapid.Check(t, func(t *rapid.T) {
		name := FileName(strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), ""))
		if !filepath.IsLocal(name) || name == "." || strings.ContainsAny(name, "/\\\n\x00\u202e") ||
			len(name) > maxFileName || !utf8.ValidString(name) {
			t.Fatalf("%q", name)
		}
	})
}
