package card

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"amux/bridge"
	"amux/bridge/feishu/openapi"
)

// awkward draws text out of the pieces that break cards.
func awkward() *rapid.Generator[string] {
	piece := rapid.SampledFrom([]string{
		"\n", "\n", "\r\n", " ", "    ", "`", "```", "````", "~~~", "<", ">", "<at id=all>", "<AT", "<font>", "@_all", "!", "[", "](x)",
		`\`, `"`, "|", "|---|", "- ", "a", "at", "专家", "😀", "\x01", "\u2028",
	})
	return rapid.Map(rapid.SliceOfN(piece, 1, 80), func(pieces []string) string { return strings.Join(pieces, "") })
}

func walk(source string, visit func(ast.Node)) {
	_ = ast.Walk(parser.Parse(text.NewReader([]byte(source))), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			visit(node)
		}
		return ast.WalkContinue, nil
	})
}

func TestSplitLosesNothingAndFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole, size := awkward().Draw(t, "text"), rapid.IntRange(60, 300).Draw(t, "size")
		pieces := Split(whole, size)
		if strings.Join(pieces, "") != whole {
			t.Fatalf("got %q", pieces)
		}
		for _, piece := range pieces {
			if piece == "" || !utf8.ValidString(piece) || openapi.Text(piece).Size() > size {
				t.Fatalf("%q cannot be sent", piece)
			}
		}
	})
}

func TestNothingClosesAFence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := awkward().Draw(t, "lines") + "\n"
		source := Diff(lines).Content
		var blocks []string
		walk(source, func(node ast.Node) {
			if node.Type() == ast.TypeBlock {
				blocks = append(blocks, string(node.Lines().Value([]byte(source))))
			}
		})
		if len(blocks) != 1 || blocks[0] != lines {
			t.Fatalf("%q reads as %q", source, blocks)
		}
	})
}

func TestMarkdownHasNoTagsOrImages(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		element, _ := Markdown(awkward().Draw(t, "source"))
		if mention.MatchString(element.Content) {
			t.Fatalf("%q mentions someone", element.Content)
		}
		walk(element.Content, func(node ast.Node) {
			if kind := node.Kind(); kind == ast.KindImage || kind == ast.KindRawHTML || kind == ast.KindHTMLBlock {
				t.Fatalf("%q holds a %s", element.Content, kind)
			}
		})
	})
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"x < 10 and `y < 10`":               "x &#60; 10 and `y < 10`",
		"```go\nList<Person> ![\n```\n<br>": "```go\nList<Person> ![\n```\n&#60;br>",
		"<div>\n```\n<b>\n```":              "&#60;div>\n```\n<b>\n```",
		`\<b> ![alt](url)`:                  "&#60;b> &#33;[alt](url)",
		"`<at id=all></at>` @_all":          "`＜at id=all></at>` ＠_all",
	} {
		if got, ok := Markdown(source); got.Content != want || !ok {
			t.Errorf("Markdown(%q) = %q, %t; want %q", source, got.Content, ok, want)
		}
	}
	tables := strings.Repeat("| a |\n|---|\n| 1 |\n\n", maxTables+1)
	if _, ok := Markdown(tables); ok {
		t.Error("a card took too many tables")
	}
	if _, ok := Markdown(bridge.Fenced("", tables)); !ok {
		t.Error("tables in a fence were counted")
	}
}
