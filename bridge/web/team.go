package web

import (
	"slices"
	"strconv"

	"amux/bridge"
	"amux/bridge/web/page"
	"amux/runtime/team"
)

func (s *server) suggestions(r *request) error {
	open, _, err := s.Services.Suggestions.Open(r.Context(), r.owner) // none is hidden from an owner in private
	if err != nil {
		return err
	}
	return r.show(r.Pick("Suggestions", "建议"), "suggestions", page.Of(open, r.URL, "page"))
}

// A period is the days that a page covers, and the page's path.
type period struct {
	Days int
	Path string
}

func (r *request) period() period {
	days, err := strconv.Atoi(r.FormValue("days"))
	if err != nil {
		days = team.DefaultDays
	}
	return period{days, r.URL.Path}
}

// conversations lists what was asked, the latest first. It reads one entry past its page, to know if there is another.
func (s *server) conversations(r *request) error {
	query := team.ActivityQuery{Days: r.period().Days, Latest: page.Number(r.URL, "page")*page.Size + 1}
	entries, _, err := s.Services.Activity.Read(r.Context(), r.owner, query)
	if err != nil {
		return err
	}
	slices.Reverse(entries)
	return r.show(r.Pick("Conversations", "共享的对话"), "conversations", struct {
		period
		Entries page.List[team.Entry]
	}{r.period(), page.Of(entries, r.URL, "page")})
}

type usageView struct {
	period

	Charts []page.Chart
	// Priced says that some tokens have a price.
	Priced  bool
	Daily   []team.Day
	Experts page.List[team.ExpertUse]
	People  page.List[team.PersonUse]
	Skills  page.List[team.SkillUse]
}

func (s *server) usage(r *request) error {
	usage, v := s.Services.Usage, usageView{period: r.period()}
	report, err := usage.ByExpert(r.Context(), r.owner, v.Days)
	if err != nil {
		return err
	}
	people, err := usage.ByPerson(r.Context(), r.owner, v.Days)
	if err != nil {
		return err
	}
	loaded, err := usage.BySkill(r.Context(), r.owner, v.Days)
	if err != nil {
		return err
	}
	v.Experts, v.People, v.Skills = page.Of(report.Experts, r.URL, "page"), page.Of(people, r.URL, "people"), page.Of(loaded, r.URL, "skills")
	v.Priced = slices.ContainsFunc(report.Days, func(day team.Day) bool { return day.Cost != nil })
	v.Daily, v.Charts = report.Days, usageCharts(r, report.Days, v.Priced)
	return r.show(r.Pick("Usage", "用量"), "usage", v)
}

func usageCharts(r *request, days []team.Day, priced bool) []page.Chart {
	var runs, tokens, costs []page.Point
	for _, day := range days {
		point := func(value float64, text string) page.Point {
			return page.Point{Label: day.Date, Value: value, Text: day.Date + ": " + text}
		}
		runs = append(runs, point(float64(day.Runs), strconv.Itoa(day.Runs)))
		if day.InputTokens != nil {
			sum := *day.InputTokens + *day.OutputTokens
			tokens = append(tokens, point(float64(sum), bridge.Tokens(&sum, day.Partial)))
		} else {
			tokens = append(tokens, point(0, "-"))
		}
		if day.Cost != nil {
			costs = append(costs, point(*day.Cost, bridge.Cost(day.Spending)))
		} else {
			costs = append(costs, point(0, "-"))
		}
	}
	charts := []page.Chart{page.Columns(r.Pick("Turns and Tasks a day", "每日的回合与任务"), runs)}
	if slices.ContainsFunc(days, func(day team.Day) bool { return day.InputTokens != nil }) {
		charts = append(charts, page.Columns(r.Pick("Tokens a day", "每日的 token"), tokens))
	}
	if priced {
		charts = append(charts, page.Columns(r.Pick("Cost a day", "每日的费用"), costs))
	}
	return charts
}
