package frontmatter

import (
	"regexp"
	"strings"
	"unicode"
)

// A field is the text from one key in column 0 to the next.
type field struct {
	line int // in the front matter, from 1
	text string
}

func (f field) value() string {
	_, value, _ := strings.Cut(f.text, ":")
	return value
}

var fieldStart = regexp.MustCompile(`^([a-z][A-Za-z0-9_-]*):(?:[ \t\n]|$)`)

// splitFields cuts front matter into fields without parsing it. Of two fields
// with one key, the first wins.
func splitFields(block string) map[string]field {
	fields := map[string]field{}
	var key string
	var start, startLine, offset, number int
	finish := func() {
		if _, repeated := fields[key]; key != "" && !repeated {
			fields[key] = field{startLine, block[start:offset]}
		}
	}
	for line := range strings.Lines(block) {
		number++
		// Descriptions hold example dialogues, whose lines only look like fields.
		if match := fieldStart.FindStringSubmatch(line); match != nil && match[1] != "user" && match[1] != "assistant" {
			finish()
			key, start, startLine = match[1], offset, number
		}
		offset += len(line)
	}
	finish()
	return fields
}

func splitList(text string) []string {
	var items []string
	start, depth := 0, 0
	for at, r := range text + "," {
		switch {
		case r == '(':
			depth++
		case r == ')' && depth > 0:
			depth--
		case at == len(text), depth == 0 && (r == ',' || unicode.IsSpace(r)):
			if at > start {
				items = append(items, text[start:at])
			}
			start = at + len(string(r))
		}
	}
	return items
}
