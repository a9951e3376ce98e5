package card

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"amux/bridge"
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

// maxTables is how many tables a card is known to take.
const maxTables = 3

var (
	parser = goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	// Outside code, < begins one of Feishu's tags, and an image that was not uploaded makes it reject the card.
	escaper = strings.NewReplacer(`\\`, `\\`, `\<`, "&#60;", "<", "&#60;", `\![`, "&#33;[", "![", "&#33;[")
)

// Markdown renders a model's Markdown, and reports whether a card can hold it.
func Markdown(source string) (Element, bool) {
	if len(source) > openapi.MaxCard {
		return Element{}, false
	}
	source = EscapeMentions(source)
	var (
		escaped        strings.Builder
		at, tableCount int
	)
	keep := func(code text.Segment) {
		if code.Start >= at {
			escaped.WriteString(escaper.Replace(source[at:code.Start]) + source[code.Start:code.Stop])
			at = code.Stop
		}
	}
	// Hide every < from the parser: Feishu has no HTML blocks, and the tags are escaped anyway.
	document := parser.Parse(text.NewReader([]byte(strings.ReplaceAll(source, "<", "&"))))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch kind := node.Kind(); {
		case !entering:
		case kind == ast.KindFencedCodeBlock, kind == ast.KindCodeBlock:
			for i := range node.Lines().Len() {
				keep(node.Lines().At(i))
			}
		case kind == ast.KindText && node.Parent().Kind() == ast.KindCodeSpan:
			keep(node.(*ast.Text).Segment)
		case kind == tables.KindTable:
			tableCount++
		}
		return ast.WalkContinue, nil
	})
	return Element{Tag: "markdown", Content: escaped.String() + escaper.Replace(source[at:])}, tableCount <= maxTables
}

// Diff shows whole lines of a diff, which must be Verbatim.
func Diff(lines string) Element {
	if lines == "" {
		return Element{}
	}
	return Element{Tag: "markdown", Content: bridge.Fenced("diff", lines)}
}

// Code shows whole lines of a file, which must be Verbatim.
func Code(lines string) Element { return Element{Tag: "markdown", Content: bridge.Fenced("", lines)} }
