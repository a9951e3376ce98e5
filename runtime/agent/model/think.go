package model

import (
	"regexp"
	"strings"
	"unicode"
)

const thinkOpen, thinkClose = "<think>", "</think>"

// A thinkFilter hides the block of reasoning with which some models begin their text.
type thinkFilter struct {
	state thinkState
	tail  string // what may turn out to be a part of a tag
}

type thinkState int

const (
	beforeThought thinkState = iota
	inThought
	afterThought
	inReply
)

// visible takes the next piece of text, and returns what the user may see.
func (f *thinkFilter) visible(piece string) string {
	text := f.tail + piece
	f.tail = ""
	if f.state == beforeThought {
		start := strings.TrimLeftFunc(text, unicode.IsSpace)
		switch {
		case strings.HasPrefix(start, thinkOpen):
			f.state = inThought
		case strings.HasPrefix(thinkOpen, start) && len(text) < 1024:
			f.tail = text
			return ""
		default:
			f.state = inReply
		}
	}
	if f.state == inThought {
		_, rest, closed := strings.Cut(text, thinkClose)
		if !closed {
			f.tail = text[max(0, len(text)-len(thinkClose)):]
			return ""
		}
		f.state, text = afterThought, rest
	}
	if f.state == afterThought {
		if text = strings.TrimLeftFunc(text, unicode.IsSpace); text != "" {
			f.state = inReply
		}
	}
	return text
}

// rest returns the text that was held back for a tag that never came.
func (f *thinkFilter) rest() string {
	if f.state == beforeThought {
		return f.tail
	}
	return ""
}

var loneThinkClose = regexp.MustCompile(`(?m)^` + thinkClose + `\r?$`)

// afterUnopenedThought returns what follows a block of reasoning that has no opening tag, because the
// server's template put that in the prompt. This is known only once the text has been streamed.
func afterUnopenedThought(text string) (reply string, found bool) {
	if !strings.Contains(text, thinkClose) {
		return "", false
	}
	at := loneThinkClose.FindStringIndex(text)
	if at == nil || strings.Contains(text[:at[0]], thinkOpen) || strings.Count(text[:at[0]], "```")%2 == 1 {
		return "", false
	}
	return strings.TrimLeftFunc(text[at[1]:], unicode.IsSpace), true
}
