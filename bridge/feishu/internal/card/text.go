package card

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"amux/bridge/feishu/openapi"
)

// mention matches the start of whatever Feishu could read as one.
var mention = regexp.MustCompile(`(?i)<at\b|@_all\b`)

// EscapeMentions replaces the < or @ that begins each mention with its full-width form. It does
// so in code too, because Feishu does not promise to ignore tags there.
func EscapeMentions(text string) string {
	return mention.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '@' {
			return "＠" + found[1:]
		}
		return "＜" + found[1:]
	})
}

// Verbatim reports whether a message can hold text unchanged. A file always can.
func Verbatim(text string) bool {
	return utf8.ValidString(text) && !strings.Contains(text, "\x00") && !mention.MatchString(text)
}

// Texts returns text as plain messages, as few as can hold it.
func Texts(text string) (messages []openapi.Content) {
	for _, piece := range Split(EscapeMentions(text), openapi.MaxText) {
		messages = append(messages, openapi.Text(piece))
	}
	return messages
}

// maxByteCost is what one byte can grow to in a request, as < does to \u003c.
const maxByteCost = 7

// Split cuts text into pieces that each fit a message of this size: between
// lines, and inside one only if it is too long by itself.
func Split(text string, size int) (pieces []string) {
	empty := openapi.Text("").Size()
	room, start, end, used := size-empty, 0, 0, 0
	add := func(n, cost int) {
		if used+cost > room {
			pieces, start, used = append(pieces, text[start:end]), end, 0
		}
		end, used = end+n, used+cost
	}
	for line := range strings.Lines(text) {
		if cost := openapi.Text(line).Size() - empty; cost <= room {
			add(len(line), cost)
			continue
		}
		for line != "" {
			n := runesWithin(line, room/maxByteCost)
			add(n, openapi.Text(line[:n]).Size()-empty)
			line = line[n:]
		}
	}
	if start < end {
		pieces = append(pieces, text[start:end])
	}
	return pieces
}

// runesWithin returns the length of the longest prefix of whole runes, at most limit.
func runesWithin(text string, limit int) (n int) {
	if len(text) <= limit {
		return len(text)
	}
	for at := range text {
		if at > limit {
			break
		}
		n = at
	}
	return n
}
