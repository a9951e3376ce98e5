package page

import (
	"bytes"
	"fmt"
	"html/template"
	"io/fs"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"amux/bridge"
	"amux/bridge/visible"
	"amux/runtime/turn"
	"amux/skills"
)

// read returns what a browser makes of some HTML: its text, and each element with the names of its attributes.
func read(t rapid.TB, page string) (text string, elements []string) {
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	for n := range root.Descendants() {
		if n.Type == html.TextNode && n.Parent.Data != "style" {
			text += n.Data
		} else if n.Type == html.ElementNode {
			element := n.Data
			for _, a := range n.Attr {
				element += " " + a.Key
			}
			elements = append(elements, element)
		}
	}
	return text, elements
}

func TestAssetsStayUnder150KB(t *testing.T) {
	size := 0
	names, _ := fs.Glob(Assets, "assets/*")
	for _, name := range names {
		data, _ := fs.ReadFile(Assets, name)
		size += len(data)
	}
	if size == 0 || size >= 150_000 {
		t.Errorf("the assets have %d bytes", size)
	}
}

func TestThePagesOfAListHoldEachRowOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(rapid.Int(), 0, 3*Size+1).Draw(t, "rows")
		var rows []int
		for next := "/list?q=a+b&page=" + rapid.SampledFrom([]string{"", "x", "-1", "1"}).Draw(t, "first"); next != ""; {
			address, _ := url.Parse(next)
			list := Of(all, address, "page")
			if rows, next = append(rows, list.Rows...), list.Next; len(list.Rows) > Size || address.Query().Get("q") != "a b" {
				t.Fatalf("%s has %d rows", address, len(list.Rows))
			}
		}
		if !slices.Equal(rows, all) {
			t.Fatalf("got %v", rows)
		}
	})
}

func TestEveryColumnFitsItsChart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var points []Point
		for _, n := range rapid.SliceOf(rapid.IntRange(0, 1e9)).Draw(t, "values") {
			points = append(points, Point{Value: float64(n) / 1e4})
		}
		chart := Columns("", points)
		for _, p := range chart.Points {
			if !(p.Y > -0.001 && p.Y <= 100 && p.Left >= 0 && p.Left+chart.Width <= 100) {
				t.Fatalf("%+v is outside a chart up to %s", p, chart.Top)
			}
		}
	})
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"**a** `<b>` &amp;":    "<p><strong>a</strong> <code>&lt;b&gt;</code> &amp;</p>",
		"<!-- a --><b hidden>": "<p>&lt;!-- a --&gt;&lt;b hidden&gt;</p>",
		`![a](/b.png "c")`:     `<p>a <small class="faint">(/b.png c)</small></p>`,
		"[//]: # (a)":          "<p>[//]: # (a)</p>",
		"```go a\nb\n```":      "<pre><small class=\"info\">go a</small>\n<code>b\n</code></pre>",
		"a&#x202e;":            `<p>a<span class="code">&lt;U+202E&gt;</span></p>`,
		"|a|\n|-|\n|b|c|":      "<p class=\"text\">|a|\n|-|\n|b|c|</p>",
		"|a|\n|-|\n|b|❌|":      "<p class=\"text\">|a|\n|-|\n|b|❌|</p>",
		"1. a\n1999. b":        "<p class=\"text\">1. a\n1999. b</p>",
		"**注意：**请看**“锁”**和 * 号":        "<p><strong>注意：</strong>请看<strong>“锁”</strong>和 * 号</p>",
		"<https://other.example/?a&b>": `<p><a href="https://other.example/?a&amp;b" target="_blank" rel="noreferrer">https://other.example/?a&amp;b</a></p>`,
	} {
		if got := strings.TrimSpace(string(Markdown(source))); got != want {
			t.Errorf("%q gives %s", source, got)
		}
	}
}

func TestCostlyMarkdownIsShownAsWritten(t *testing.T) {
	n := strings.Repeat
	for name, source := range map[string]string{
		"links":    n("[a](", 30_000),
		"emphasis": n("*a_\n", 30_000),
		"table":    n("|a", 3000) + "\n" + n("|-", 3000) + n("\na", 3000),
		"lists":    n("- ", 5000) + "a" + n("\n", 100_000),
	} {
		if !costly(source) {
			t.Errorf("%s would be rendered", name)
		}
	}
	if costly(n("|a|b|\r\n|-|-|\r\n"+n("|A cell.|Another.|\r\n", 200)+"\r\n", 30)) {
		t.Error("a long text of ordinary tables would not be rendered")
	}
}

func TestNoLinkLeadsToThisMachineOrRuns(t *testing.T) {
	for _, address := range []string{
		"http://127.0.0.1:1/", "http://LOCALHOST:1", "http://localhost.:1", "http://a.localhost", "http://[::1]/", "http://2130706433", "http://127.1",
		"http://0x7f.0xa", `http://127.0.0.1\@other.example`, "http://other.example@127.0.0.1", "/library", "//other.example",
		"javascript:a()", "data:text/html,a", "file:///etc",
	} {
		if got := Markdown("[a](<" + address + ">) <" + address + ">"); strings.Contains(string(got), "<a") {
			t.Errorf("%s gives %s", address, got)
		}
	}
}

var harmless = regexp.MustCompile(`^(html|head|body|p( class)?|h[1-6]|ul|ol( start)?|li|blockquote|pre|code|em|strong|del|hr|br|` +
	`table|thead|tbody|tr|t[hd]( align)?|(small|span) class|a( href| target| rel)+)$`)

func TestMarkdownShowsEveryWordAndLoadsNothing(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{
		"W", "W", "W", " ", "\n", "\n\n", "[", "]", "(", ")", "![", "](", "]: ", `"`, "<", ">", "<!--", "-->", "<script>", "<img src=x>", "|", "\n|-|\n",
		"`", "```", "~~", "*", "# ", "- ", "1. ", "    ", `\`, "&#8203;", "\u202e", "\x00", "http://other.example/",
	}))
	rapid.Check(t, func(t *rapid.T) {
		var source string
		var words []string
		for _, piece := range pieces.Draw(t, "pieces") {
			if piece == "W" {
				piece = fmt.Sprintf("word%dx", len(words))
				words = append(words, piece)
			}
			source += piece
		}
		text, elements := read(t, string(Markdown(source)))
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) || visible.Text(text) != text ||
			slices.ContainsFunc(elements, func(element string) bool { return !harmless.MatchString(element) }) {
			t.Fatalf("%q gives %s", source, Markdown(source))
		}
	})
}

// sideOf returns the lines that one side of a table of lines shows, each after its number.
func sideOf(t *rapid.T, tables []template.HTML, number, line int) (lines []string) {
	var rows strings.Builder
	for _, table := range tables {
		rows.WriteString(string(table))
	}
	for row := range strings.Lines(rows.String()) {
		var cells []string
		for cell := range strings.SplitSeq(strings.ReplaceAll(row, `colspan="2">`, "></td><td>"), "</td>") {
			text, _ := read(t, "<p>|"+cell)
			cells = append(cells, text[1:])
		}
		if cells[number] != "" {
			lines = append(lines, cells[number]+cells[line])
		}
	}
	return lines
}

func TestBothLayoutsShowEveryLineOfBothFiles(t *testing.T) {
	line := rapid.StringMatching(`[-+ ](lock|key|锁|<b>|&|@@ |diff |\.|\x{200b}| ){0,6}`)
	rapid.Check(t, func(t *rapid.T) {
		diff := "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -3,9 +5,9 @@\n"
		var before, after []string
		for _, l := range slices.Repeat(rapid.SliceOf(line).Draw(t, "lines"), rapid.SampledFrom([]int{1, 1, 1, 25}).Draw(t, "times")) {
			if diff += l + "\n"; l[0] != '+' {
				before = append(before, fmt.Sprint(3+len(before), visible.Text(l)))
			}
			if l[0] != '-' {
				after = append(after, fmt.Sprint(5+len(after), visible.Text(l)))
			}
		}
		hunk := NewDiff(diff, false).Files[0].Hunks[0]
		unified, beside := hunk.Unified(), hunk.SideBySide()
		if !slices.Equal(sideOf(t, unified, 0, 2), before) || !slices.Equal(sideOf(t, unified, 1, 2), after) ||
			!slices.Equal(sideOf(t, beside, 0, 1), before) || !slices.Equal(sideOf(t, beside, 2, 3), after) {
			t.Fatalf("%s gives\n%s\nand\n%s", diff, unified, beside)
		}
	})
}

const severalFiles = `diff --git a/a.md b/a.md
index 1..2 100644
--- a/a.md
+++ b/a.md
@@ -1 +1,2 @@
-Check the names before all else.
+Something wholly different.
+Check the locks before all else.
@@ -9 +10 @@
-c` + "\r" + `
+d
diff --git a/b.png b/b.png
new file mode 100644
Binary files /dev/null and b/b.png differ
diff --git a/c.sh b/c.sh
old mode 100644
new mode 100755
`

func TestADiffIsLaidOutByFileWithTheRuntimesNumbers(t *testing.T) {
	d := NewDiff(severalFiles, true)
	d.Choose = true
	body, err := Part(bridge.English, "diff", d)
	text, _ := read(t, string(body))
	want := regexp.MustCompile(`(?s)a.md \+3 −2.*Hunk 1.*1\+Something wholly different.\n1-Check the names[^\n]*2\+Check the locks` +
		`.*Hunk 2.*9-c<U\+000D>10\+d.*b.png.*new file.*Binary files.*Hunk 3.*c.sh.*new mode 100755.*Hunk 4`)
	if err != nil || !want.MatchString(text) {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestADiffThatWasCutAnywhereIsShown(t *testing.T) {
	for end := range len(severalFiles) {
		body, err := Part(bridge.English, "diff", NewDiff(severalFiles[:end]+"\n[the rest is too long to show]", end%2 == 0))
		if err != nil || !bytes.Contains(body, []byte("the rest is too long")) {
			t.Fatalf("cut at %d, it gives %s, %v", end, body, err)
		}
	}
}

// reportOf returns a race with a case of each status, and text in every place that a model or a user fills.
func reportOf(text string) turn.TestReport {
	r := turn.TestReport{Target: skills.Name("dba").Local(), Raced: true, Agent: text, Model: text, Diff: strings.ReplaceAll(text, "\n", "")}
	run := func(status turn.CaseStatus, version string) turn.CaseRuns {
		return turn.CaseRuns{{
			Status: status, Reason: text, Answer: version + text, Tools: []string{text}, Checks: []turn.Check{{Name: text}}, Evidence: "evidence" + text,
		}}
	}
	for _, status := range turn.CaseStatuses() {
		c := turn.CaseResult{ID: string(status) + text, Source: text, Prompt: "prompt" + text, Status: status, Reason: text}
		if status != turn.CaseSkipped && status != turn.CaseReady {
			c.Baseline, c.Runs = run(turn.CaseError, "old"), run(turn.CaseFailed, "new")
		}
		r.Cases = append(r.Cases, c)
	}
	return r
}

func TestTextAddsNoElementToAReport(t *testing.T) {
	elements := func(t rapid.TB, text string) []string {
		page, err := Report(turn.Improvement{TestReport: reportOf(text)})
		if err != nil || bytes.ContainsAny(page, "\x00\x1b\u202e") {
			t.Fatalf("the page holds a control character, or %v", err)
		}
		_, elements := read(t, string(page))
		return elements
	}
	plain := elements(t, "plain")
	markup := rapid.SliceOf(rapid.SampledFrom([]string{
		"<script>alert(1)</script>", "</td>", "<!--", `"`, "'", "&amp;", "\x1b[31m", "\x00", "\xff", "\u202e", "\r\n", "汉", "{{.}}",
	}))
	rapid.Check(t, func(t *rapid.T) {
		if !slices.Equal(elements(t, "x"+strings.Join(markup.Draw(t, "text"), "")), plain) {
			t.Fatal("the elements differ from those of plain text")
		}
	})
}

func TestAReportShowsBothAnswersAndNeedsNothingElse(t *testing.T) {
	page, err := Report(reportOf(" <b>&"))
	text, _ := read(t, string(page))
	if err != nil || !regexp.MustCompile(`(?s)regressed <b>&.*prompt <b>&.*old <b>&.*evidence <b>&.*new <b>&.*passed <b>&`).MatchString(text) {
		t.Errorf("the page lacks the grid, or an answer: %v\n%s", err, text)
	}
	if outside := regexp.MustCompile(`<script|<link|src=|url\(|href="[^#]`).Find(page); outside != nil {
		t.Errorf("the page needs %s", outside)
	}
}

func TestEachCaseWeighsTheSameInAPassRate(t *testing.T) {
	runs := func(n int, status turn.CaseStatus) turn.CaseRuns {
		return slices.Repeat(turn.CaseRuns{{Status: status}}, n)
	}
	results, _ := ResultsOf(bridge.English, turn.TestReport{Cases: []turn.CaseResult{
		{Baseline: runs(7, turn.CasePassed), Runs: runs(7, turn.CaseFailed)},
		{Baseline: runs(2, turn.CasePassed), Runs: runs(2, turn.CasePassed)},
		{Baseline: runs(2, turn.CaseError), Runs: runs(2, turn.CaseError)},
	}})
	if Share(results.Old) != "100%" || Share(results.New) != "50%" || results.Failures != 2 {
		t.Errorf("got %s and %s, with %d failures", Share(results.Old), Share(results.New), results.Failures)
	}
}
