package testreport

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"amux/bridge"
	"amux/bridge/visible"
	"amux/runtime/turn"
)

//go:embed page.html
var pageTemplate string

// A page is what page.html shows.
type page struct {
	turn.TestReport

	Title   string
	Summary []string
	Rows    []row
}

// A row is one case.
type row struct {
	turn.CaseResult

	Headline string
	HeldOut  bool
	// Open is the run that is shown unfolded, or -1.
	Open int
}

// HTML returns a page that needs no other file, no network and no script.
func HTML(r turn.TestReport) ([]byte, error) {
	p := page{TestReport: r, Title: fmt.Sprintf("Saved tests of %s", r.Target), Rows: rows(r, nil)}
	summary, _, _ := strings.Cut(bridge.English.TestReport(r), "\n\n")
	p.Summary = strings.Split(summary, "\n")
	return p.render()
}

// ImprovementHTML is HTML, with the outcome, the rounds and the edit.
func ImprovementHTML(i turn.Improvement) ([]byte, error) {
	var heldOut []turn.CaseKey
	if i.HeldOut != nil {
		heldOut = i.HeldOut.Cases
	}
	return page{
		TestReport: i.TestReport, Title: fmt.Sprintf("Improving %s", i.Target), Rows: rows(i.TestReport, heldOut),
		Summary: strings.Split(bridge.English.ImprovementSummary(i), "\n"),
	}.render()
}

func rows(r turn.TestReport, heldOut []turn.CaseKey) (rows []row) {
	for _, c := range r.Cases {
		rows = append(rows, row{
			CaseResult: c, Headline: headline(c), Open: mostTelling(c), HeldOut: slices.Contains(heldOut, turn.CaseKey{ID: c.ID, Source: c.Source}),
		})
	}
	return rows
}

// mostTelling returns the first run in which the versions differ, or else the first that did not pass, or else -1.
func mostTelling(c turn.CaseResult) int {
	for i, old := range c.Baseline {
		if old.Status != c.Runs[i].Status {
			return i
		}
	}
	return slices.IndexFunc(c.Runs, func(run turn.CaseRun) bool { return run.Status != turn.CasePassed })
}

func (p page) render() ([]byte, error) {
	layout, err := template.New("page").Funcs(template.FuncMap{
		"visible": func(text string) string { return visible.Text(strings.ReplaceAll(text, "\r\n", "\n")) },
		"number":  func(index int) int { return index + 1 },
		"sign": func(status turn.CaseStatus) string {
			return map[turn.CaseStatus]string{turn.CasePassed: "✓", turn.CaseFailed: "✗", turn.CaseError: "!"}[status]
		},
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = layout.Execute(&out, p)
	return out.Bytes(), err
}
