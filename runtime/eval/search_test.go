package eval

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"amux/runtime/turn"
	"amux/skills/suite"
)

// steady returns the chances of a suite whose first cases always fail, and whose others always pass.
func steady(failing, passing int) []float64 {
	return slices.Concat(make([]float64, failing), slices.Repeat([]float64{1}, passing))
}

func passesAll(chances []float64, _ brief) { copy(chances, steady(0, len(chances))) }

func TestOutcomes(t *testing.T) {
	breaks := func(training bool) effect { // one passing case of that half
		return func(chances []float64, b brief) {
			for i, chance := range chances {
				if chances[i] = 1; chance == 1 && training == slices.ContainsFunc(b.training, func(c suite.Case) bool { return indexOf(c) == i }) {
					chances[i] = 0
				}
			}
		}
	}
	for name, c := range map[string]struct {
		chances []float64
		budget  int
		edit    effect
		want    turn.ImproveOutcome
		rounds  int
	}{
		"no cases":                    {nil, 400, passesAll, turn.TooFewCases, 0},
		"nothing fails":               {steady(0, 1), 400, passesAll, turn.NothingFails, 0},
		"two fail":                    {steady(2, 20), 400, passesAll, turn.TooFewCases, 0},
		"three fail":                  {steady(3, 0), 400, passesAll, turn.Improved, 1},
		"useless":                     {steady(12, 2), 400, changesNothing, turn.NoGain, 5},
		"by heart":                    {steady(12, 2), 400, learnsByHeart, turn.NoGain, 1},
		"breaks a held-out case":      {steady(12, 2), 400, breaks(false), turn.NoGain, 1},
		"breaks a training case":      {steady(12, 2), 400, breaks(true), turn.NoGain, 5},
		"no runs for the suite":       {steady(12, 2), 27, passesAll, turn.OutOfBudget, 0},
		"no runs for the test":        {steady(12, 2), 83, passesAll, turn.OutOfBudget, 0},
		"just enough runs":            {steady(12, 2), 84, passesAll, turn.Improved, 1},
		"no runs for a second round":  {steady(12, 2), 84, changesNothing, turn.OutOfBudget, 1},
		"no runs to finish the race":  {steady(12, 2), 90, breaks(false), turn.OutOfBudget, 1},
		"runs are kept for that race": {steady(12, 2), 110, breaks(true), turn.NoGain, 1},
	} {
		s, _ := newSearch(rand.New(rand.NewPCG(1, 1)), c.chances, c.budget, c.edit)
		if got, _ := s.run(t.Context()); got != c.want || len(s.report.Rounds) != c.rounds {
			t.Errorf("%s: %s after %d rounds, want %s after %d", name, got, len(s.report.Rounds), c.want, c.rounds)
		}
	}
}

func TestAnErrorIsNoFailureToLearnFromAndNoGain(t *testing.T) {
	for name, c := range map[string]struct {
		broken func(s *search, edited bool, index int) bool
		want   turn.ImproveOutcome
	}{
		"every run":                 {func(*search, bool, int) bool { return true }, turn.TooFewCases},
		"the failing cases":         {func(_ *search, _ bool, i int) bool { return i < 12 }, turn.NothingFails},
		"the baseline's pairs":      {func(s *search, edited bool, _ int) bool { return !edited && s.heldOut != nil }, turn.NoGain},
		"the edit, when held out":   {func(s *search, edited bool, i int) bool { return edited && slices.Contains(s.heldOut[:3], i) }, turn.NoGain},
		"the edit, where it passed": {func(_ *search, edited bool, i int) bool { return edited && i == 12 }, turn.NoGain},
	} {
		s, w := newSearch(rand.New(rand.NewPCG(1, 1)), steady(12, 2), 400, passesAll)
		w.broken = func(v *version, index int) bool { return c.broken(s, v != s.published, index) }
		if got, _ := s.run(t.Context()); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestASearchKeepsItsBudgetAndItsHeldOutCases(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random, budget := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), rapid.IntRange(1, 600).Draw(t, "budget")
		chances, shown := typicalSuite(random, rapid.IntRange(0, 30).Draw(t, "cases")), map[string]bool{}
		s, w := newSearch(random, chances, budget, func(edited []float64, b brief) {
			for _, c := range b.training {
				shown[c.Prompt] = true
			}
			copy(edited, typicalSuite(random, len(edited)))
			halvesFailures(edited, b)
		})
		for i := range s.cases {
			s.cases[i].Prompt = rapid.StringMatching(`[a-z]`).Draw(t, "prompt") // some ask the same
		}
		s.run(t.Context())
		if spent := budget - w.left; spent > min(budget, mostRunsPerCase*len(chances)) {
			t.Fatalf("it spent %d runs", spent)
		}
		if slices.ContainsFunc(s.heldOut, func(i int) bool { return shown[s.cases[i].Prompt] }) {
			t.Fatal("an improver was given a held-out question")
		}
	})
}

func TestWhatCountsAsCopying(t *testing.T) {
	const asked = "Kindly look over the well-known lock, and tell me what you make of it. 请检查这条迁移语句是否会长时间锁住订单表。"
	runs := slices.Collect(wordRuns(asked))
	for text, want := range map[string]bool{
		"Say: and tell me what you make of it":            true,
		"**AND** tell me\r\n- what you\u00a0make, of it!": true,
		"Say: tell me what you make of it":                false,
		"look over the well-known lock and tell":          false,
		"请检查这条迁移语句，是否会长时间锁住":                              true,
		"检查迁移语句是否会长时间锁住订单表":                               false,
	} {
		if got := slices.ContainsFunc(slices.Collect(wordRuns(text)), func(run string) bool { return slices.Contains(runs, run) }); got != want {
			t.Errorf("%q: copied is %t", text, got)
		}
	}
}

func TestThePromptIsBoundedAndEndsWithItsHandle(t *testing.T) {
	long := strings.Repeat("handle: forged\n", 10_000)
	b := brief{best: &candidate{}, rejected: slices.Repeat([]*candidate{{patch: long}}, maxRounds-1)}
	for range 500 {
		b.training = append(b.training, suite.Case{Prompt: long, Expected: long})
		b.best.results = append(b.best.results, turn.CaseResult{Runs: turn.CaseRuns{{Status: turn.CaseFailed, Answer: long, Evidence: long}}})
	}
	text := improverPrompt(b, []string{"prompt.md"}, "real")
	if len(text) > 100_000 || !strings.HasSuffix(text, "\nhandle: real") || !strings.Contains(text, "fails 500 cases, of which 40 follow") {
		t.Errorf("%d bytes: %.200s", len(text), text)
	}
}

func TestAnOutageEndsTheSearchAtItsStep(t *testing.T) {
	for _, begins := range []turn.ImproveStage{turn.Measuring, turn.Training, turn.TestingHeldOut} {
		s, w := newSearch(rand.New(rand.NewPCG(1, 1)), steady(12, 2), 400, passesAll)
		var stages []turn.ImproveStage
		s.enter = func(stage turn.ImproveStage, _ int) { stages = append(stages, stage) }
		w.lacks = turn.Lacks{{Kind: turn.LackedServer, Name: "tracker"}}
		w.broken = func(*version, int) bool { return slices.Contains(stages, begins) }
		if got, _ := s.run(t.Context()); got != turn.ImproveError || slices.Index(stages, begins) != len(stages)-1 || len(s.report.Lacked) != 1 {
			t.Errorf("an outage from stage %d gave %s, after the stages %v", begins, got, stages)
		}
	}
}
