// Package visible spells out what a terminal or a browser would obey or hide, as in <U+001B>: controls,
// bidi overrides, zero-width characters and bytes that are not UTF-8.
package visible

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text returns text with all of those spelled out. Tabs and newlines stay, and CRLF is a newline.
func Text(text string) string { return new(Escaper).End(text) }

// An Escaper makes a text visible piece by piece, with the same result
// wherever the pieces were cut.
type Escaper struct {
	KeepJoiners bool // leave joined emoji as one picture
	ShowCRLF    bool // spell out the CR of a CRLF too
	// Open and Close stand around each code, in place of < and >.
	Open, Close string

	held string // a CR or part of a rune, which the next piece will complete
	last rune   // what was written last; 0 if it was spelled out
}

// Next adds a piece, and returns the text that later pieces cannot change.
func (v *Escaper) Next(piece string) string { return v.escape(piece, false) }

// End adds the last piece, and returns all the remaining text.
func (v *Escaper) End(piece string) string { return v.escape(piece, true) }

func (v *Escaper) escape(piece string, final bool) string {
	text := v.held + piece
	var out strings.Builder
	out.Grow(len(text))
	for text != "" && (final || text != "\r" && utf8.FullRuneInString(text)) {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			out.WriteString(v.spell(fmt.Sprintf("%02X", text[0])))
			r = 0
		case !v.ShowCRLF && strings.HasPrefix(text, "\r\n"):
		case hidden(r) && !v.shapesEmoji(r):
			out.WriteString(v.spell(fmt.Sprintf("%U", r)))
			r = 0
		default:
			out.WriteRune(r)
		}
		v.last, text = r, text[size:]
	}
	v.held = text
	return out.String()
}

func (v *Escaper) spell(code string) string { return cmp.Or(v.Open, "<") + code + cmp.Or(v.Close, ">") }

const (
	joiner     = '\u200d'
	emojiStyle = '\ufe0f'
)

// shapesEmoji reports whether r changes how the symbol before it is drawn.
func (v *Escaper) shapesEmoji(r rune) bool {
	afterSymbol := v.last > unicode.MaxASCII && unicode.IsSymbol(v.last)
	switch r {
	case emojiStyle:
		return afterSymbol
	case joiner:
		return v.KeepJoiners && (afterSymbol || v.last == emojiStyle)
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
