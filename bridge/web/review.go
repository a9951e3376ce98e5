package web

import (
	"slices"

	"amux/bridge/web/page"
	"amux/runtime/approval"
)

// A review is the preview that awaits an answer, laid out to be read.
type review struct {
	approval.Waiting
	layout

	// Number grows with each new preview, and Version with any change to the review. The script compares them with its own.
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

// File returns one file's part of the whole diff, for the list of files to link to.
func (v review) File(index int) page.Diff {
	part := v.Whole
	part.Files = part.Files[index : index+1]
	return part
}

// testsOf returns the latest race of each expert that the waiting preview changes.
func testsOf(r *request, s state) (tests []testOfPreview) {
	for _, m := range s.Messages {
		for _, p := range m.Posts {
			if results, ok := page.ResultsOf(r.Language, p.results); ok && results.Tree == s.Preview.Tree {
				tests = slices.DeleteFunc(tests, func(t testOfPreview) bool { return t.Target == results.Target })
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
