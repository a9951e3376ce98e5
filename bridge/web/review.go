package web

import (
	"slices"

	"amux/bridge/web/page"
	"amux/runtime/approval"
	"amux/runtime/turn"
)

// A review is the preview that awaits an answer, laid out to be read.
type review struct {
	approval.Waiting
	layout

	// Number tells the script that another preview is waiting, and Version that anything in the review has changed.
	Number, Version int64

	// Since is the short diff that leads, if there is one.
	Since, Whole               page.Diff
	SinceHeading, WholeHeading string
	Hunks                      int
	Tests                      []testOfPreview
}

// A testOfPreview is a race that ran on the very tree that would be published.
type testOfPreview struct {
	page.Results

	Link string
}

// outline is a review without its diff.
func (s state) outline() review {
	return review{Waiting: s.Waiting, Number: s.previews, Version: s.reviews}
}

func reviewOf(r *request, s state) review {
	v, p := s.outline(), s.Preview
	if p == nil {
		return v
	}
	v.layout, v.Hunks, v.Tests = r.layout("/"), len(p.Hunks()), testsOf(r, s)
	v.Since, v.Whole = page.NewDiff(p.Since(), v.SideBySide), page.NewDiff(p.Diff, v.SideBySide)
	v.SinceHeading, v.WholeHeading = r.DiffHeadings(*p)
	if v.Whole.Choose = p.Divisible && v.Hunks > 1; p.Divisible && !p.Target.IsZero() && len(p.Experts) == 0 {
		v.Whole.Editor = "/edit/" + p.Target.String()
	}
	return v
}

// testsOf returns the latest race of each expert that the waiting preview changes.
func testsOf(r *request, s state) (tests []testOfPreview) {
	for _, m := range s.Messages {
		for _, p := range m.Posts {
			if report, ok := p.results.(turn.TestReport); ok && report.Tree == s.Preview.Tree {
				results, _ := page.ResultsOf(r.Language, report)
				tests = slices.DeleteFunc(tests, func(t testOfPreview) bool { return t.Target == report.Target })
				tests = append(tests, testOfPreview{results, p.Link})
			}
		}
	}
	return tests
}

func (s *server) review(r *request) error {
	now, _ := s.conversation.now()
	return r.showPart("review", reviewOf(r, now))
}
