package slack

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"
)

// A reading is what the text of a person's message says.
type reading struct {
	words                       string // as they were typed, without mentions of the bot
	mentionsBot, mentionsOthers bool
}

var (
	// markup matches a mention or a link. A < that was typed arrives as &lt;.
	markup = regexp.MustCompile(`<[^<>]+>`)
	// codeOrStruckOut matches code, so as to pass over it, or text between tildes.
	codeOrStruckOut = regexp.MustCompile("(?s:```.*?```)|`[^`\n]*`|(?:^|[\\s*_])~[^~\\s](?:[^~\n]*[^~\\s])?~")
	addedScheme     = regexp.MustCompile(`^(?i:https?://|mailto:|tel:)`)

	escaper   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	unescaper = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

// readText decodes Slack's mrkdwn. Self is the bot's user ID.
func readText(text, self string) (r reading) {
	text = markup.ReplaceAllStringFunc(text, func(found string) string {
		target, label, _ := strings.Cut(found[1:len(found)-1], "|")
		switch {
		case self != "" && target == "@"+self:
			r.mentionsBot = true
			return ""
		case strings.HasPrefix(target, "!date^"):
			return label
		case strings.HasPrefix(target, "@"), strings.HasPrefix(target, "!"):
			r.mentionsOthers = true
			return "@" + strings.TrimPrefix(cmp.Or(label, target[1:]), "@")
		case strings.HasPrefix(target, "#"):
			return "#" + cmp.Or(label, target[1:])
		case label == "" || label == target || label == addedScheme.ReplaceAllString(target, ""):
			return cmp.Or(label, target) // the client made a link of an address
		default:
			return "[" + label + "](" + target + ")"
		}
	})
	// Text that is struck out must not read as a confirmation.
	text = codeOrStruckOut.ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasPrefix(found, "`") {
			return found
		}
		before, struck, _ := strings.Cut(strings.TrimSuffix(found, "~"), "~")
		return before + "(struck out: " + struck + ")"
	})
	r.words = strings.TrimSpace(unescaper.Replace(text))
	return r
}

// mention matches the start of whatever Slack could read as one.
var mention = regexp.MustCompile(`(?i)<@|<!(?:channel|here|everyone|group|subteam)|\B@(?:channel|here|everyone)\b`)

// escapeMentions replaces the < or @ that begins each mention with its full-width form. It does
// so in code too, because Slack does not promise to ignore them there.
func escapeMentions(text string) string {
	return mention.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '@' {
			return "＠" + found[1:]
		}
		return "＜" + found[1:]
	})
}

// Verbatim implements bot.Messages. JSON cannot carry invalid UTF-8, and Slack promises nothing of the rest.
func (p *platform) Verbatim(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsAny(text, "\x00\r") && !strings.Contains(text,
		"<!") && !mention.MatchString(text)
}

// split cuts text into pieces of at most size characters, by measure: between
// lines, and inside one only if it is too long by itself.
func split(text string, size int, measure func(string) int) (pieces []string) {
	start, end, used := 0, 0, 0
	add := func(part string) {
		cost := measure(part)
		if used+cost > size {
			pieces, start, used = append(pieces, text[start:end]), end, 0
		}
		end, used = end+len(part), used+cost
	}
	for line := range strings.Lines(text) {
		if measure(line) <= size {
			add(line)
			continue
		}
		for character := range strings.SplitSeq(line, "") {
			add(character)
		}
	}
	if start < end {
		pieces = append(pieces, text[start:end])
	}
	return pieces
}

// length counts characters in the way that gives the most: an emoji is two, as in UTF-16.
func length(text string) (n int) {
	for _, r := range text {
		if n++; r > 0xFFFF {
			n++
		}
	}
	return n
}
