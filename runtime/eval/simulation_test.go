package eval

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"amux/runtime/turn"
	"amux/skills/suite"
)

// A world stands in for the models. Each version passes each case with a fixed chance, and runs are independent.
type world struct {
	random   *rand.Rand
	chances  map[*version][]float64
	broken   func(v *version, index int) bool // says which runs end in an error
	lacks    turn.Lacks                       // what those runs went without
	left     int
	cutShort bool
}

func (w *world) Left() int      { return w.left }
func (w *world) CutShort() bool { return w.cutShort }

func (w *world) version(chances []float64) *version {
	v := &version{}
	w.chances[v] = chances
	return v
}

func indexOf(c suite.Case) int {
	index, _ := strconv.Atoi(c.ID)
	return index
}

func (w *world) sample(v *version, c suite.Case, n int) turn.CaseRuns {
	w.left -= n
	runs := make(turn.CaseRuns, n)
	for i := range runs {
		switch {
		case w.broken != nil && w.broken(v, indexOf(c)):
			runs[i].Status, runs[i].Lacks = turn.CaseError, w.lacks
		case w.random.Float64() < w.chances[v][indexOf(c)]:
			runs[i].Status = turn.CasePassed
		default:
			runs[i].Status = turn.CaseFailed
		}
	}
	return runs
}

func (w *world) Run(_ context.Context, v *version, cases []suite.Case, n int) []turn.CaseResult {
	results := make([]turn.CaseResult, len(cases))
	for i, c := range cases {
		runs := w.sample(v, c, n)
		results[i] = turn.CaseResult{ID: c.ID, Runs: runs, Status: runs[0].Status}
		if passed := runs.Passed(); passed > 0 && passed < n {
			results[i].Status = turn.CaseFlaky
		}
	}
	return results
}

func (w *world) Pairs(ctx context.Context, baseline, candidate *version, cases []suite.Case, n int) []turn.CaseResult {
	results := w.Run(ctx, candidate, cases, n)
	for i, c := range cases {
		results[i].Baseline = w.sample(baseline, c, n)
	}
	return results
}

func (w *world) Race(_ context.Context, baseline, candidate *version, cases []suite.Case) []turn.CaseResult {
	results := make([]turn.CaseResult, len(cases))
	for i, c := range cases {
		r := &results[i]
		for decided := false; !decided; {
			if w.left < 2 {
				r.Status, w.cutShort = turn.CaseUnclear, true
				break
			}
			r.Baseline, r.Runs = append(r.Baseline, w.sample(baseline, c, 1)...), append(r.Runs, w.sample(candidate, c, 1)...)
			if r.Status, decided = decideRace(r.Baseline, r.Runs); r.Runs.First(turn.CaseError) != nil {
				r.Status, decided = turn.CaseError, true
			}
		}
	}
	return results
}

// An effect gives the chances of an edit, from those of the published version.
type effect func(chances []float64, b brief)

// newSearch returns a search in which every round's edit has the effect.
func newSearch(random *rand.Rand, chances []float64, budget int, edit effect) (*search, *world) {
	w := &world{random: random, chances: map[*version][]float64{}, left: budget}
	s := &search{runner: w, published: w.version(chances), enter: func(turn.ImproveStage, int) {}}
	for i := range chances {
		s.cases = append(s.cases, suite.Case{ID: strconv.Itoa(i), Prompt: strconv.Itoa(i)})
	}
	s.propose = func(_ context.Context, b brief) (*candidate, error) {
		edited := slices.Clone(chances)
		edit(edited, b)
		return &candidate{version: w.version(edited)}, nil
	}
	return s, w
}

// typicalSuite has 40% of its cases pass at 0.95, 10% at 0.05, and the rest at 0.2 to 0.9.
func typicalSuite(random *rand.Rand, n int) []float64 {
	chances := make([]float64, n)
	for i := range chances {
		switch kind := random.Float64(); {
		case kind < 0.4:
			chances[i] = 0.95
		case kind < 0.5:
			chances[i] = 0.05
		default:
			chances[i] = 0.2 + 0.7*random.Float64()
		}
	}
	return chances
}

func changesNothing([]float64, brief) {}

func learnsByHeart(chances []float64, b brief) {
	for _, c := range b.training {
		chances[indexOf(c)] = 1
	}
}

func tradesCases(chances []float64, _ brief) { slices.Reverse(chances) }

func halvesFailures(chances []float64, _ brief) {
	for i, chance := range chances {
		chances[i] = (1 + chance) / 2
	}
}

func mendsAll(chances []float64, _ brief) {
	for i := range chances {
		chances[i] = 0.95
	}
}

// TestHowOftenAnEditIsAccepted measures the table in docs/dev/performance.md. Run it with -v to see the figures.
func TestHowOftenAnEditIsAccepted(t *testing.T) {
	const searches = 2000
	for _, kind := range []struct {
		name        string
		edit        effect
		least, most float64 // percent, on the largest suite and on any
	}{
		{"changes nothing", changesNothing, 0, 5},
		{"learns the training cases by heart", learnsByHeart, 0, 5},
		{"swaps the cases' chances", tradesCases, 0, 5},
		{"halves every case's failures", halvesFailures, 50, 100},
		{"brings every case to 0.95", mendsAll, 90, 100},
	} {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			var percent float64
			var figures []string
			for _, size := range []int{10, 20, 50} {
				random, accepted, runs := rand.New(rand.NewPCG(1, uint64(size))), 0, 0
				for range searches {
					s, w := newSearch(random, typicalSuite(random, size), DefaultMaxRuns, kind.edit)
					if outcome, _ := s.run(t.Context()); outcome == turn.Improved {
						accepted++
					}
					runs += DefaultMaxRuns - w.left
				}
				if percent = 100 * float64(accepted) / searches; percent >= kind.most {
					t.Errorf("%.1f%% were accepted on %d cases", percent, size)
				}
				figures = append(figures, fmt.Sprintf("%d cases: %.1f%% in %d runs", size, percent, runs/searches))
			}
			if t.Log(figures); percent < kind.least {
				t.Errorf("only %.1f%% were accepted on the largest suite", percent)
			}
		})
	}
}
