package terminal

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// A key is an action, and the text that keyText inserts.
type key struct {
	action action
	text   string
}

type action int

const (
	keyUnknown action = iota
	keyText
	keyEnter
	keyNewline
	keyTab
	keyInterrupt
	keyEOF
	keyClearScreen
	keyUp
	keyDown
	keyLeft
	keyRight
	keyWordLeft
	keyWordRight
	keyHome
	keyEnd
	keyBackspace
	keyDelete
	keyDeleteWord
	keyDeleteToHome
	keyDeleteToEnd
)

// bindings are readline's, and the sequences that terminals send for named keys.
var bindings = map[string]action{
	"\r": keyEnter, "\n": keyEnter, "\x1b\r": keyNewline, "\t": keyTab,
	"\x03": keyInterrupt, "\x04": keyEOF, "\x0c": keyClearScreen,
	"\x10": keyUp, "\x1b[A": keyUp, "\x1bOA": keyUp,
	"\x0e": keyDown, "\x1b[B": keyDown, "\x1bOB": keyDown,
	"\x02": keyLeft, "\x1b[D": keyLeft, "\x1bOD": keyLeft,
	"\x06": keyRight, "\x1b[C": keyRight, "\x1bOC": keyRight,
	"\x1bb": keyWordLeft, "\x1b[1;3D": keyWordLeft, "\x1b[1;5D": keyWordLeft,
	"\x1bf": keyWordRight, "\x1b[1;3C": keyWordRight, "\x1b[1;5C": keyWordRight,
	"\x01": keyHome, "\x1b[H": keyHome, "\x1bOH": keyHome, "\x1b[1~": keyHome,
	"\x05": keyEnd, "\x1b[F": keyEnd, "\x1bOF": keyEnd, "\x1b[4~": keyEnd,
	"\x7f": keyBackspace, "\x08": keyBackspace, "\x1b[3~": keyDelete,
	"\x17": keyDeleteWord, "\x1b\x7f": keyDeleteWord, "\x15": keyDeleteToHome, "\x0b": keyDeleteToEnd,
}

const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

var pastedNewlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// A keyDecoder turns a terminal's bytes into keys, even if a key is split between reads.
type keyDecoder struct {
	pending  []byte
	pasting  bool
	searched int // how many bytes of a pending paste have been searched for pasteEnd
}

func (d *keyDecoder) decode(data []byte) (keys []key) {
	d.pending = append(d.pending, data...)
	for len(d.pending) > 0 {
		if d.pasting {
			n := bytes.Index(d.pending[d.searched:], []byte(pasteEnd))
			if n < 0 {
				d.searched = max(len(d.pending)-len(pasteEnd), 0)
				break
			}
			n += d.searched
			keys = append(keys, key{keyText, pastedNewlines.Replace(string(d.pending[:n]))})
			*d = keyDecoder{pending: d.pending[n+len(pasteEnd):]}
			continue
		}
		n := keyLength(d.pending)
		if n == 0 {
			break
		}
		switch sequence := string(d.pending[:n]); {
		case sequence == pasteStart:
			d.pasting = true
		case isText(sequence[0]):
			keys = append(keys, key{keyText, sequence})
		default:
			keys = append(keys, key{action: bindings[sequence]})
		}
		d.pending = d.pending[n:]
	}
	return keys
}

// keyLength returns the length of the key or the run of text that b begins
// with, or 0 if more must come first.
func keyLength(b []byte) (n int) {
	switch {
	case isText(b[0]):
		for n < len(b) && isText(b[n]) && utf8.FullRune(b[n:]) {
			_, size := utf8.DecodeRune(b[n:])
			n += size
		}
		return n
	case b[0] != '\x1b':
		return 1
	case len(b) == 1:
		return 0
	case b[1] == '[' || b[1] == 'O':
		for n = 2; n < len(b); n++ {
			if b[n] < ' ' || b[n] > '~' { // cut short by another key
				return n
			}
			if b[n] >= '@' {
				return n + 1
			}
		}
		return 0
	case bindings[string(b[:2])] != keyUnknown:
		return 2
	}
	return 1
}

func isText(b byte) bool { return b >= ' ' && b != '\x7f' }
