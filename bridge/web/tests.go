package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"amux/bridge/web/page"
	"amux/gitops/refusal"
	stored "amux/runtime/state"
	"amux/skills"
)

// A testedExpert is a row of the page of tests.
type testedExpert struct {
	Expert skills.Ref
	// Last is the latest run of a published revision, if there is one.
	Last  *stored.TestResult
	Trend page.Chart
}

// tests lists the local experts, those that were run last first.
func (s *server) tests(r *request) error {
	all, err := s.Services.Catalog.Experts(r.Context(), r.owner)
	if err != nil {
		return err
	}
	results, err := s.Services.Evaluator.Results().ByExpert(r.Context(), r.owner)
	if err != nil {
		return err
	}
	type tested struct {
		expert    skills.Ref
		published []stored.TestResult
		last      *stored.TestResult
	}
	run, notRun := make([]tested, 0, len(all)), []tested{}
	for _, expert := range all {
		own := slices.DeleteFunc(results[expert.Ref], func(t stored.TestResult) bool { return t.Unpublished })
		if len(own) > 0 {
			run = append(run, tested{expert.Ref, own, &own[len(own)-1]})
		} else if expert.Ref.Namespace == skills.Local {
			notRun = append(notRun, tested{expert: expert.Ref})
		}
	}
	// In the order of their names if the times are equal, as a stable sort would leave them at several times the cost.
	slices.SortFunc(run, func(a, b tested) int {
		if order := b.last.Time.Compare(a.last.Time); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(b.expert.Namespace, a.expert.Namespace), cmp.Compare(a.expert.Name, b.expert.Name))
	})
	return r.show(r.Pick("Tests", "测试"), "tests", page.Map(page.Of(append(run, notRun...), r.URL, "page"), func(t tested) testedExpert {
		const inTrend = 12
		row := testedExpert{Expert: t.expert, Last: t.last}
		if t.last != nil {
			row.Trend = passRates(r, t.published[max(0, len(t.published)-inTrend):], false)
		}
		return row
	}))
}

// passRates leaves out a result in which no run was graded, since that has no rate.
func passRates(r *request, results []stored.TestResult, linked bool) page.Chart {
	var points []page.Point
	for _, t := range results {
		if t.PassRate == nil {
			continue
		}
		p := page.Point{
			Label: t.Time.Local().Format(time.DateOnly), Value: *t.PassRate, Hollow: t.Unpublished,
			Text: t.Time.Local().Format(time.DateTime) + ": " + page.Share(t.PassRate),
		}
		if linked && t.HasReport {
			p.Link = fmt.Sprintf("/tests/%s/%s", t.Expert, t.ID)
		}
		points = append(points, p)
	}
	return page.Rates(r.Pick("Pass rate", "通过率"), points)
}

// runs shows one expert's stored results.
func (s *server) runs(r *request) error {
	item, err := s.item(r, "tests")
	if err != nil {
		return err
	} else if item.Item.Skill != "" {
		return noPage(r)
	}
	results, err := s.Services.Evaluator.Results().List(r.Context(), r.owner, item.Item.Expert)
	if err != nil {
		return err
	}
	chart := passRates(r, results, true)
	slices.Reverse(results)
	return r.show(r.Pick("Tests of %s", "%s 的测试", item.Item), "runs", struct {
		itemView
		Chart   page.Chart
		Results page.List[stored.TestResult]
	}{item, chart, page.Of(results, r.URL, "page")})
}

func (s *server) run(r *request) error {
	item, err := s.itemInPath(r)
	if err != nil {
		return err
	}
	report, err := s.Services.Evaluator.Results().Report(r.Context(), r.owner, item.Expert, r.PathValue("id"))
	if err != nil {
		return err
	}
	return r.showResults(report)
}

// showResults draws a turn.TestReport or a turn.Improvement.
func (r *request) showResults(report any) error {
	results, ok := page.ResultsOf(r.Language, report)
	if !ok {
		return r.refuse(refusal.NotFound, "That post has no results.", "那条消息没有测试结果。")
	}
	results.Grid = page.Of(results.Grid.Rows, r.URL, "page")
	return r.show(results.Title, "results", results)
}
