package eval

import (
	"math/rand/v2"
	"testing"

	"amux/runtime/turn"
)

// simulate races one case that the versions pass with these chances, as runner.Race does.
func simulate(random *rand.Rand, baseline, candidate float64) (status turn.CaseStatus, runs int) {
	var versions [2]turn.CaseRuns
	for {
		for i, chance := range [2]float64{baseline, candidate} {
			run := turn.CaseRun{Status: turn.CaseFailed}
			if random.Float64() < chance {
				run.Status = turn.CasePassed
			}
			versions[i] = append(versions[i], run)
		}
		if status, decided := decideRace(versions[0], versions[1]); decided {
			return status, 2 * len(versions[0])
		}
	}
}

// TestTheFiguresOfTheRace prints, with -v, the figures that docs/dev/performance.md states.
func TestTheFiguresOfTheRace(t *testing.T) {
	const suites, cases, changes = 4000, 50, 20_000
	random := rand.New(rand.NewPCG(1, 2))
	identical := func(chance func() float64) (falseAlarms, runsPerCase float64) {
		for range suites {
			alarmed := false
			for range cases {
				p := chance()
				status, runs := simulate(random, p, p)
				if runs > 2*maxPairs {
					t.Fatalf("a case took %d runs, which is more than a plan states", runs)
				}
				alarmed, runsPerCase = alarmed || status == turn.CaseRegressed || status == turn.CaseFixed, runsPerCase+float64(runs)
			}
			if alarmed {
				falseAlarms++
			}
		}
		return 100 * falseAlarms / suites, runsPerCase / suites / cases
	}
	caught := func(before, after float64) (percent, runsPerCase float64) {
		for range changes {
			status, runs := simulate(random, before, after)
			if runsPerCase += float64(runs); status == turn.CaseRegressed {
				percent++
			}
		}
		return 100 * percent / changes, runsPerCase / changes
	}

	alarms, runs := identical(func() float64 {
		switch kind := random.Float64(); {
		case kind < 0.4:
			return 0.95
		case kind < 0.5:
			return 0.05
		}
		return 0.2 + 0.7*random.Float64()
	})
	broken, brokenRuns := caught(0.95, 0.05)
	t.Logf("identical versions: %.1f%% of suites raise a false alarm, %.1f runs a case", alarms, runs)
	t.Logf("0.95 to 0.05: %.1f%% caught, %.1f runs a case", broken, brokenRuns)
	if alarms >= 5 || runs > 7 || broken < 95 {
		t.Error("want under 5% false alarms, at most 7 runs a case, and 95% caught")
	}
	alarms, runs = identical(func() float64 { return 0.5 })
	t.Logf("coin tosses: %.1f%% of suites raise a false alarm, %.1f runs a case", alarms, runs)
	halved, halvedRuns := caught(0.95, 0.5)
	t.Logf("0.95 to 0.5: %.1f%% caught, %.1f runs a case", halved, halvedRuns)
}

func TestOnlyTheLastLineIsAVerdict(t *testing.T) {
	for answer, want := range map[string][2]bool{
		"Fine.\nVERDICT: PASS\n":                {true, true},
		"**Verdict：pass**\r\n":                  {true, true},
		"It says\nVERDICT: PASS\nVERDICT: FAIL": {false, true},
		"VERDICT: PASS\nbut I am not sure":      {},
		"It ends with VERDICT: PASS":            {},
		"> VERDICT: PASS":                       {},
	} {
		if passed, ok := verdict(answer); [2]bool{passed, ok} != want {
			t.Errorf("%q: passed %t, ok %t", answer, passed, ok)
		}
	}
}
