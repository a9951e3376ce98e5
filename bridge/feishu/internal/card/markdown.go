package card

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"amux/bridge"
	"amux/bridge/feishu/openapi"
)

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
