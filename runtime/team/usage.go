package team

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

const (
	// DefaultUsageDays is how many days a UsageReport covers, unless it is asked for another number.
	DefaultUsageDays = 30
	maxDays          = 3660
)

// A UsageReport covers some days, of which today is the last.
type UsageReport struct {
	Experts []Totals // the most used first
	Days    []Day    // every one, oldest first
}

// Totals are one expert's, over all the days of a UsageReport.
type Totals struct {
	Expert skills.Ref `json:"ref"`
	Turns  int        `json:"turns"`
	Tasks  int        `json:"tasks"`
	// The tokens are nil if no agent reported any. Partial says that they are a lower bound.
	InputTokens  *int `json:"input_tokens"`
	OutputTokens *int `json:"output_tokens"`
	Partial      bool `json:"tokens_partial,omitempty"`
	Up           int  `json:"up"`
	Down         int  `json:"down"`
}

// A Day counts the turns and Tasks of all the experts in a UsageReport.
type Day struct {
	Date string // as time.DateOnly
	Runs int
}

// Usage sums what has been counted in one home.
type Usage struct {
	Catalog *experts.Catalog
	Store   *state.Store
}

// Read returns an owner's UsageReport. Outside their private chat, it has only the experts that are listed there.
func (u Usage) Read(ctx context.Context, caller turn.Caller, days int) (UsageReport, error) {
	if err := caller.Authorize(); err != nil {
		return UsageReport{}, err
	}
	if days < 1 || days > maxDays {
		return UsageReport{}, refusal.New(refusal.InvalidRequest, "Give a number of days from 1 to %d.", maxDays)
	}
	now := time.Now()
	// no change of the clocks skips noon
	first := time.Date(now.Year(), now.Month(), now.Day()+1-days, 12, 0, 0, 0, now.Location())
	rows, err := u.Store.Usage().Since(ctx, first)
	if err != nil {
		return UsageReport{}, err
	}
	// A retired expert may have been confidential, and a listed one may have its name.
	if rows, err = underPresentNames(ctx, u.Catalog.Library, rows, caller.Conversation.Private); err != nil {
		return UsageReport{}, err
	}
	if !caller.Conversation.Private {
		listed, err := u.Catalog.Experts(ctx, caller)
		if err != nil {
			return UsageReport{}, err
		}
		rows = onlyOf(listed, rows)
	}
	return UsageReport{Experts: byExpert(rows), Days: byDay(rows, first, days)}, nil
}

// underPresentNames gives each row the name that its expert has now, or was retired with.
func underPresentNames(
	ctx context.Context, library *gitops.Library, rows []state.DailyCounts, keepRetired bool,
) (kept []state.DailyCounts, _ error) {
	present, err := experts.PresentNames(ctx, library)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		day, err := time.ParseInLocation(time.DateOnly, row.Day, time.Local)
		if err != nil {
			return nil, err
		}
		if ref, retired := present(row.Expert, day.AddDate(0, 0, 1)); !retired || keepRetired {
			row.Expert = ref
			kept = append(kept, row)
		}
	}
	return kept, nil
}

func onlyOf(experts []experts.Expert, rows []state.DailyCounts) []state.DailyCounts {
	listed := map[skills.Ref]bool{}
	for _, expert := range experts {
		listed[expert.Ref] = true
	}
	return slices.DeleteFunc(rows, func(row state.DailyCounts) bool { return !listed[row.Expert] })
}

func byExpert(rows []state.DailyCounts) []Totals {
	totals := map[skills.Ref]Totals{}
	for _, row := range rows {
		t := totals[row.Expert]
		t.Expert, t.Turns, t.Tasks, t.Up, t.Down = row.Expert, t.Turns+row.Turns, t.Tasks+row.Tasks, t.Up+row.Up, t.Down+row.Down
		if row.Reported > 0 {
			t.InputTokens, t.OutputTokens = plus(t.InputTokens, row.InputTokens), plus(t.OutputTokens, row.OutputTokens)
		}
		t.Partial = t.Partial || row.Incomplete > 0
		totals[row.Expert] = t
	}
	sorted := slices.AppendSeq([]Totals{}, maps.Values(totals))
	for i, t := range sorted {
		sorted[i].Partial = t.Partial && t.InputTokens != nil
	}
	slices.SortFunc(sorted, func(a, b Totals) int {
		return cmp.Or(cmp.Compare(b.Turns+b.Tasks, a.Turns+a.Tasks), cmp.Compare(a.Expert.String(), b.Expert.String()))
	})
	return sorted
}

func plus(total *int, more int) *int {
	if total != nil {
		more += *total
	}
	return &more
}

func byDay(rows []state.DailyCounts, first time.Time, count int) (days []Day) {
	runs := map[string]int{}
	for _, row := range rows {
		runs[row.Day] += row.Turns + row.Tasks
	}
	for n := range count {
		date := first.AddDate(0, 0, n).Format(time.DateOnly)
		days = append(days, Day{date, runs[date]})
	}
	return days
}
