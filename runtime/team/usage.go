package team

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

const (
	// DefaultDays is how many days a report covers, unless it is asked for another number.
	DefaultDays = 30
	maxDays     = 3660
)

func checkDays(days int) error {
	if days < 1 || days > maxDays {
		return refusal.New(refusal.InvalidRequest, "Give a number of days from 1 to %d.", maxDays)
	}
	return nil
}

// Usage sums what has been counted in one home. Each report is for an owner, and covers some days, of which today
// is the last. Outside their private chat, it has only the experts that are listed there.
type Usage struct {
	Catalog *experts.Catalog
	Store   *state.Store
	// Agents have the prices. A change to one applies to earlier days too.
	Agents map[string]agent.Config
}

// A UsageReport is the use of each expert, and of all of them on each day.
type UsageReport struct {
	Experts []ExpertUse // the most used first
	Days    []Day       // every one, oldest first
}

// An ExpertUse is one expert's totals.
type ExpertUse struct {
	Expert skills.Ref `json:"ref"`
	// Retired tells it from an expert that has taken its name since.
	Retired bool `json:"retired,omitempty"`
	Turns   int  `json:"turns"`
	Tasks   int  `json:"tasks"`
	Spending
	Up   int `json:"up"`
	Down int `json:"down"`
}

// A PersonUse is the totals of one sender's turns, and of the Tasks that they led to.
type PersonUse struct {
	// Person is the sender's ID. It is empty for what a release counted that did not record it.
	Person string `json:"name"`
	Turns  int    `json:"uses"`
	Tasks  int    `json:"tasks"`
	Spending
}

// A SkillUse says how often a Skill was loaded, and by which experts.
type SkillUse struct {
	Skill   skills.Name  `json:"name"`
	Loads   int          `json:"uses"`
	Experts []skills.Ref `json:"experts"`
}

// A Day counts the turns and Tasks of all the experts in a UsageReport.
type Day struct {
	Date string // as time.DateOnly
	Runs int
	Spending
}

// Spending is the tokens of some turns and Tasks, and their cost.
type Spending struct {
	// The tokens are nil if no agent reported any. The input includes those that were cached.
	InputTokens  *int `json:"input_tokens"`
	CachedTokens *int `json:"cached_tokens"`
	OutputTokens *int `json:"output_tokens"`
	// Partial says that they are a lower bound.
	Partial bool `json:"tokens_partial,omitempty"`
	// Cost is nil if none of the tokens has a price. CostPartial says that it is a lower bound.
	Cost        *float64 `json:"cost"`
	CostPartial bool     `json:"cost_partial,omitempty"`

	incomplete, unpriced bool
}

// A pricedCounts is a DailyCounts under its expert's present name, with its cost if that is known.
type pricedCounts struct {
	state.DailyCounts

	retired bool
	cost    *float64
}

func (s *Spending) add(row pricedCounts) {
	if row.Reported > 0 {
		s.InputTokens, s.OutputTokens = plus(s.InputTokens, row.InputTokens), plus(s.OutputTokens, row.OutputTokens)
		s.CachedTokens = plus(s.CachedTokens, row.CachedTokens)
		s.unpriced = s.unpriced || row.cost == nil
	}
	if row.cost != nil {
		const precision = 1e12 // far below any price, and enough to hide the errors of adding floats
		s.Cost = new(math.Round(*plus(s.Cost, *row.cost)*precision) / precision)
	}
	s.incomplete = s.incomplete || row.Incomplete > 0
	s.Partial, s.CostPartial = s.InputTokens != nil && s.incomplete, s.Cost != nil && (s.incomplete || s.unpriced)
}

func plus[T int | float64](total *T, more T) *T {
	if total != nil {
		more += *total
	}
	return &more
}

// ByExpert returns the use of each expert.
func (u Usage) ByExpert(ctx context.Context, caller turn.Caller, days int) (UsageReport, error) {
	p, err := u.period(ctx, caller, days)
	if err != nil {
		return UsageReport{}, err
	}
	rows, err := u.counts(ctx, p)
	if err != nil {
		return UsageReport{}, err
	}
	type identity struct {
		ref     skills.Ref
		retired bool
	}
	totals, daily := map[identity]*ExpertUse{}, map[string]*Day{}
	for row := range rows {
		id := identity{row.Expert, row.retired}
		t, day := totalOf(totals, id), totalOf(daily, row.Day)
		t.Expert, t.Retired, t.Turns, t.Tasks = id.ref, id.retired, t.Turns+row.Turns, t.Tasks+row.Tasks
		t.Up, t.Down, day.Runs = t.Up+row.Up, t.Down+row.Down, day.Runs+row.Turns+row.Tasks
		t.add(row)
		day.add(row)
	}
	report := UsageReport{Experts: mostUsedFirst(totals, func(t *ExpertUse) (int, string) {
		if t.Retired {
			return t.Turns + t.Tasks, t.Expert.String() + " retired"
		}
		return t.Turns + t.Tasks, t.Expert.String()
	})}
	for n := range days {
		date := startOfDay(p.first, n).Format(time.DateOnly)
		day := *totalOf(daily, date)
		day.Date = date
		report.Days = append(report.Days, day)
	}
	return report, nil
}

// ByPerson returns the use of each sender, the most first, and only in private. It says nothing of how they voted.
func (u Usage) ByPerson(ctx context.Context, caller turn.Caller, days int) ([]PersonUse, error) {
	if err := authorizeInPrivate(caller, "What each person has used"); err != nil {
		return nil, err
	}
	p, err := u.period(ctx, caller, days)
	if err != nil {
		return nil, err
	}
	rows, err := u.counts(ctx, p)
	totals := map[string]*PersonUse{}
	for row := range rows {
		if row.Turns+row.Tasks > 0 {
			t := totalOf(totals, row.Person)
			t.Person, t.Turns, t.Tasks = row.Person, t.Turns+row.Turns, t.Tasks+row.Tasks
			t.add(row)
		}
	}
	return mostUsedFirst(totals, func(t *PersonUse) (int, string) { return t.Turns + t.Tasks, t.Person }), err
}

// BySkill returns each Skill that was loaded, the most first.
func (u Usage) BySkill(ctx context.Context, caller turn.Caller, days int) ([]SkillUse, error) {
	p, err := u.period(ctx, caller, days)
	if err != nil {
		return nil, err
	}
	rows, err := u.Store.Usage().LoadsSince(ctx, p.first)
	if err != nil {
		return nil, err
	}
	totals := map[skills.Name]*SkillUse{}
	for _, row := range rows {
		ref, _, shown := p.expert(row.Version, row.Day)
		if shown && !caller.Conversation.Private { // the expert may have parted with a confidential Skill since
			then, err := experts.ViewAt(ctx, u.Catalog.Library, row.Expert.Namespace, row.Revision)
			if err != nil && !refusal.Is(err, refusal.NotFound) {
				return nil, err
			}
			shown = err == nil && caller.MaySee(then.Labels(skills.SkillUnit(row.Skill))) == nil
		}
		if shown {
			t := totalOf(totals, row.Skill)
			t.Skill, t.Loads = row.Skill, t.Loads+row.Loads
			if !slices.Contains(t.Experts, ref) {
				t.Experts = append(t.Experts, ref)
			}
		}
	}
	return mostUsedFirst(totals, func(t *SkillUse) (int, string) { return t.Loads, string(t.Skill) }), nil
}

func mostUsedFirst[K comparable, T any](totals map[K]*T, rank func(*T) (uses int, name string)) []T {
	type ranked struct {
		total *T
		uses  int
		name  string
	}
	order := make([]ranked, 0, len(totals))
	for _, total := range totals {
		uses, name := rank(total)
		order = append(order, ranked{total, uses, name})
	}
	slices.SortFunc(order, func(a, b ranked) int { return cmp.Or(b.uses-a.uses, strings.Compare(a.name, b.name)) })
	sorted := make([]T, len(order))
	for i, one := range order {
		sorted[i] = *one.total
	}
	return sorted
}

// totalOf returns the total under a key, which begins at zero.
func totalOf[K comparable, T any](totals map[K]*T, key K) *T {
	total := totals[key]
	if total == nil {
		total = new(T)
		totals[key] = total
	}
	return total
}

// A period is the days of a report, and the experts that its reader is shown.
type period struct {
	first   time.Time
	present experts.Naming
	ends    map[string]time.Time // of the days that have been asked about
	listed  map[skills.Ref]bool  // nil in private, where all are shown
}

func (u Usage) period(ctx context.Context, caller turn.Caller, days int) (p period, err error) {
	if err := cmp.Or(caller.Authorize(), checkDays(days)); err != nil {
		return p, err
	}
	p.first, p.ends = startOfDay(time.Now(), 1-days), map[string]time.Time{}
	if p.present, err = experts.PresentNames(ctx, u.Catalog.Library); err != nil || caller.Conversation.Private {
		return p, err
	}
	listed, err := u.Catalog.Experts(ctx, caller)
	p.listed = map[skills.Ref]bool{}
	for _, expert := range listed {
		p.listed[expert.Ref] = true
	}
	return p, err
}

// expert returns the present name of the expert that was used on a day.
// A group is shown no retired one: it may have been confidential, and a listed one may have its name.
func (p period) expert(used turn.Version, day string) (ref skills.Ref, retired, shown bool) {
	end, known := p.ends[day]
	if !known {
		start, _ := time.ParseInLocation(time.DateOnly, day, time.Local) // amux wrote it
		end = start.AddDate(0, 0, 1)
		p.ends[day] = end
	}
	ref, retired = p.present(used, end)
	return ref, retired, p.listed == nil || !retired && (p.listed[ref] || ref.RunByAmux())
}

// counts yields the rows of the experts that are shown.
func (u Usage) counts(ctx context.Context, p period) (iter.Seq[pricedCounts], error) {
	rows, err := u.Store.Usage().Since(ctx, p.first)
	return func(yield func(pricedCounts) bool) {
		for _, stored := range rows {
			row, shown := pricedCounts{DailyCounts: stored}, false
			row.Expert, row.retired, shown = p.expert(stored.Version, stored.Day)
			if price, ok := u.Agents[row.Agent].Prices[row.Model]; ok && row.Reported > 0 {
				row.cost = new(price.Cost(row.InputTokens, row.CachedTokens, row.OutputTokens))
			}
			if shown && !yield(row) {
				return
			}
		}
	}, err
}
