package page

import (
	"html"
	"html/template"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Markdown renders a text so that all of it can be read. Raw HTML stays text, a link shows where it leads, and
// no picture is loaded. A text that would still lose a word, as a table does its surplus cells, is shown as it was written.
func Markdown(source string) template.HTML {
	var out strings.Builder
	if costly(source) || converter().Convert([]byte(source), &out) != nil || !keepsEveryWord(source, out.String()) {
		return template.HTML(`<p class="text">` + spelled(html.EscapeString(source), true) + "</p>")
	}
	return template.HTML(spelled(out.String(), true))
}

// costly reports whether rendering a text could take seconds, or gigabytes. Parsing a paragraph may take the square of
// its length, a table's short rows are filled up to its longest, and each line is matched against every open list.
func costly(source string) bool {
	const mostBytes, longestParagraph, mostCells = 128 << 10, 24 << 10, 100_000
	if len(source) > mostBytes {
		return true
	}
	squares, cells := 0, 0
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(source, "\r\n", "\n"), "\n\n") {
		columns := 0
		for line := range strings.Lines(paragraph) {
			columns = max(columns, strings.Count(line, "|"))
		}
		squares += len(paragraph) * len(paragraph)
		cells += columns * strings.Count(paragraph, "\n")
	}
	return squares > longestParagraph*longestParagraph || cells > mostCells || deepNesting().MatchString(source)
}

var converter = sync.OnceValue(func() goldmark.Markdown {
	without := func(all []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
		return slices.DeleteFunc(all, func(p util.PrioritizedValue) bool { return p.Value == unwanted })
	}
	return goldmark.New(
		// Without the transformer of paragraphs, the definition of a link stays text.
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
			parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
			parser.WithInlineParsers(util.Prioritized(chineseEmphasis{parser.NewEmphasisParser()}, 0)))),
		goldmark.WithExtensions(extension.Strikethrough, extension.Linkify,
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(frankRenderer{}, 0))))
})

// chineseEmphasis reads **注意：**请看 as its writer meant it. CommonMark wants a space beside the punctuation, and Chinese has none.
type chineseEmphasis struct{ parser.InlineParser }

// Parse implements parser.InlineParser.
func (e chineseEmphasis) Parse(parent ast.Node, block text.Reader, context parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	node := e.InlineParser.Parse(parent, block, context)
	if stars, ok := node.(*parser.Delimiter); ok && stars.Char == '*' {
		rest, _ := block.PeekLine()
		if after, _ := utf8.DecodeRune(rest); unicode.Is(unicode.Han, before) || unicode.Is(unicode.Han, after) {
			stars.CanOpen, stars.CanClose = len(rest) > 0 && !unicode.IsSpace(after), !unicode.IsSpace(before)
		}
	}
	return node
}

// A frankRenderer shows what Markdown would keep out of sight: where a link leads, its title, and what follows a code fence.
type frankRenderer struct{}

// RegisterFuncs implements renderer.NodeRenderer.
func (frankRenderer) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink, ast.KindFencedCodeBlock} {
		r.Register(kind, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (_ ast.WalkStatus, err error) {
			if !entering { // a link's own words come first
				_, err = w.WriteString(frankHTML(source, node))
			}
			return ast.WalkContinue, err
		})
	}
}

func frankHTML(source []byte, node ast.Node) string {
	aside := func(target, title []byte) string {
		return ` <small class="faint">(` + strings.TrimSpace(anchor(string(target))+" "+html.EscapeString(string(title))) + ")</small>"
	}
	switch node := node.(type) {
	case *ast.Link:
		return aside(node.Destination, node.Title)
	case *ast.Image:
		return aside(node.Destination, node.Title)
	case *ast.AutoLink:
		return anchor(string(node.Label(source)))
	case *ast.FencedCodeBlock:
		info := ""
		if node.Info != nil {
			info = `<small class="info">` + html.EscapeString(string(node.Info.Value(source))) + "</small>\n"
		}
		return "<pre>" + info + "<code>" + html.EscapeString(string(node.Lines().Value(source))) + "</code></pre>\n"
	}
	return ""
}

// anchor shows an address, as a link if it leads to a named host on the web. A browser sends its cookie to
// every port of this machine, where an agent may be listening, so nothing that may name this machine is a link.
func anchor(address string) string {
	escaped := html.EscapeString(address)
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.User != nil {
		return escaped
	}
	host := strings.ToLower(u.Hostname())
	if !namedHost().MatchString(host) || strings.HasSuffix(host, ".localhost") {
		return escaped
	}
	return `<a href="` + html.EscapeString(u.String()) + `" target="_blank" rel="noreferrer">` + escaped + "</a>"
}

var (
	namedHost = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([a-z0-9-]+\.)+[a-z]+$`) })
	// listNumbers are counted afresh when a list is rendered. A longer number, such as a year, must not be.
	listNumbers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[\s>*+-]*\d{1,3}[.)]\s`) })
	deepNesting = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^([ \t>]|([*+-]|\d+[.)])[ \t]){200}`) })
)

// keepsEveryWord reports whether the letters, digits and emoji of source are all in the text of its rendering, in order.
func keepsEveryWord(source, rendered string) bool {
	var shown strings.Builder
	for piece := range strings.SplitSeq(rendered, "<") {
		shown.WriteString(piece[strings.IndexByte(piece, '>')+1:])
	}
	rest := html.UnescapeString(shown.String())
	for _, r := range html.UnescapeString(listNumbers().ReplaceAllString(source, "")) {
		if unicode.In(r, unicode.Letter, unicode.Digit, unicode.So) {
			var found bool
			if _, rest, found = strings.Cut(rest, string(r)); !found {
				return false
			}
		}
	}
	return true
}
