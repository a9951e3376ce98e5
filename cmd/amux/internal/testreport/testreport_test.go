package testreport

import (
	"bytes"
	"encoding/xml"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"amux/runtime/turn"
	"amux/skills"
)

// reportOf returns a race with a case of each status, and text in every place that a model or a user fills.
func reportOf(text string) turn.TestReport {
	r := turn.TestReport{Target: skills.Name("dba").Local(), Raced: true, Warnings: []skills.Warning{{Code: "bad_suite", Message: "x"}}}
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

var markup = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{"<script>alert(1)</script>", "</pre>", "</testcase>", "<failure/>", "]]>", "<!--", `"`, "'", "&amp;", "\x1b[31m", "\x00", "\xff", "\ufffe", "\r\n", "汉", "{{.}}"}
	return strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
})

// marks returns the elements that mark each testcase.
func marks(t rapid.TB, r turn.TestReport) (found []string) {
	document, err := JUnit(r)
	if err != nil {
		t.Fatal(err)
	}
	var parsed struct {
		Cases []struct {
			Children []struct{ XMLName xml.Name } `xml:",any"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal(document, &parsed); err != nil {
		t.Fatal(err)
	}
	for _, c := range parsed.Cases {
		for _, child := range c.Children {
			found = append(found, child.XMLName.Local)
		}
	}
	return found
}

func TestJUnitMarksEachCaseWhateverItHolds(t *testing.T) {
	const passes = "system-out"
	want := []string{"failure", "failure", "error", passes, passes, passes, "skipped", passes, passes, "skipped"}
	rapid.Check(t, func(t *rapid.T) {
		if got := marks(t, reportOf(markup.Draw(t, "text"))); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestJUnitDoesNotPassACaseThatWasCutShort(t *testing.T) {
	r := turn.TestReport{CutShort: true, Cases: []turn.CaseResult{{Status: turn.CaseUnclear, Runs: make(turn.CaseRuns, 2)}}}
	if got := marks(t, r); !slices.Equal(got, []string{"skipped", "error"}) {
		t.Errorf("got %v", got)
	}
}

func TestTextAddsNoTagToThePage(t *testing.T) {
	tag := regexp.MustCompile(`<[^>]*>`)
	tags := func(t rapid.TB, text string) []byte {
		report := reportOf(text)
		report.Diff = text
		page, err := ImprovementHTML(turn.Improvement{TestReport: report})
		if err != nil {
			t.Fatal(err)
		}
		if bytes.ContainsAny(page, "\x00\x1b") {
			t.Fatal("the page holds a control character")
		}
		return bytes.Join(tag.FindAll(page, -1), nil)
	}
	plain := tags(t, "plain")
	rapid.Check(t, func(t *rapid.T) {
		if !bytes.Equal(tags(t, "x"+markup.Draw(t, "text")), plain) {
			t.Fatal("the tags differ from those of plain text")
		}
	})
}

func TestThePageShowsBothAnswersAndNeedsNothingElse(t *testing.T) {
	page, err := HTML(reportOf(" <b>&"))
	if err != nil {
		t.Fatal(err)
	}
	inOrder := regexp.MustCompile(`(?s)>regressed <b>&<.*>passed <b>&<.*<details open>.*>old <b>&<.*>evidence <b>&<.*>new <b>&<`)
	if !inOrder.MatchString(html.UnescapeString(string(page))) {
		t.Errorf("the page lacks the grid, or an answer:\n%s", page)
	}
	if outside := regexp.MustCompile(`<script|<link|src=|url\(|href="[^#]`).Find(page); outside != nil {
		t.Errorf("the page needs %s", outside)
	}
}
