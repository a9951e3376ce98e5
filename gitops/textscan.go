package gitops

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"amux/gitops/internal/patch"
	"amux/skills/bom"
)

// An addedText is the text that a change writes into one file.
type addedText struct {
	text string
	// numbers holds each line's number in the file. It is nil if text is the whole file.
	numbers []int
}

func addedTextOf(lines []patch.Line) (p addedText) {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.Text + "\n")
		p.numbers = append(p.numbers, line.Number)
	}
	p.text = text.String()
	return p
}

// line returns the number, in the file, of the line that follows prefix.
func (p addedText) line(prefix string) int {
	index := strings.Count(prefix, "\n")
	if p.numbers == nil {
		return index + 1
	}
	return p.numbers[index]
}

func (w *warnings) ofText(path string, p addedText) {
	text := strings.ReplaceAll(p.text, "\r\n", "\n")
	if p.numbers == nil || p.numbers[0] == 1 {
		text = bom.Trim(text)
	}
	if at := indexInvisible(text); at >= 0 {
		r, _ := utf8.DecodeRuneInString(text[at:])
		w.add(InvisibleCharacters, path, "line %d holds %U, which a diff does not show", p.line(text[:at]), r)
	}
}

// indexInvisible returns the index of the first invisible character, or -1. Joiners and
// variation selectors inside an emoji do not count.
func indexInvisible(text string) int {
	inEmoji := false
	for at, r := range text {
		switch {
		case r >= ' ' && r <= '~' || r == '\n' || r == '\t':
			inEmoji = false
		case inEmoji && (r == '\u200d' || r == '\ufe0f'):
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point),
			unicode.Is(unicode.Variation_Selector, r) && r != '\ufe0f':
			return at
		default:
			inEmoji = unicode.In(r, unicode.So, unicode.Sk)
		}
	}
	return -1
}
