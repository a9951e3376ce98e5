package terminal

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Visible returns text with everything that a terminal would obey or hide
// spelled out, as in <U+001B>: controls, bidi overrides, zero-width characters
// and bytes that are not UTF-8. Tabs and newlines stay, and CRLF is a newline.
func Visible(text string) string { return new(escaper).end(text) }

// An escaper makes a text visible piece by piece, with the same result
// wherever the pieces were cut.
type escaper struct {
	keepJoiners bool // leave joined emoji as one picture
	showCRLF    bool // spell out the CR of a CRLF too

	held string // a CR or part of a rune, which the next piece will complete
	last rune   // what was written last; 0 if it was spelled out
}

// next adds a piece, and returns the text that later pieces cannot change.
func (v *escaper) next(piece string) string { return v.escape(piece, false) }

// end adds the last piece, and returns all the remaining text.
func (v *escaper) end(piece string) string { return v.escape(piece, true) }

func (v *escaper) escape(piece string, final bool) string {
	text := v.held + piece
	var out strings.Builder
	out.Grow(len(text))
	for text != "" && (final || text != "\r" && utf8.FullRuneInString(text)) {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, "<%02X>", text[0])
			r = 0
		case !v.showCRLF && strings.HasPrefix(text, "\r\n"):
		case hidden(r) && !v.shapesEmoji(r):
			fmt.Fprintf(&out, "<%U>", r)
			r = 0
		default:
			out.WriteRune(r)
		}
		v.last, text = r, text[size:]
	}
	v.held = text
	return out.String()
}

const (
	joiner     = '\u200d'
	emojiStyle = '\ufe0f'
)

// shapesEmoji reports whether r changes how the symbol before it is drawn.
func (v *escaper) shapesEmoji(r rune) bool {
	afterSymbol := v.last > unicode.MaxASCII && unicode.IsSymbol(v.last)
	switch r {
	case emojiStyle:
		return afterSymbol
	case joiner:
		return v.keepJoiners && (afterSymbol || v.last == emojiStyle)
	}
	return false
}

func hidden(r rune) bool {
	if r <= unicode.MaxASCII {
		return unicode.IsControl(r) && r != '\t' && r != '\n'
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
