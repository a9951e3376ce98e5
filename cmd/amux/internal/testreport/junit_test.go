package testreport

import (
	"encoding/xml"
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
