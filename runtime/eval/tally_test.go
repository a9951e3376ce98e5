package eval

import (
	"math"
	"testing"

	"amux/runtime/turn"
)

func TestSignTest(t *testing.T) {
	for _, c := range []struct {
		wins, losses int
		want         float64
	}{{0, 0, 1}, {0, 9, 1}, {1, 0, 0.5}, {5, 0, 1.0 / 32}, {7, 1, 9.0 / 256}, {10, 3, 378.0 / 8192}, {1001, 1000, 0.5}} {
		if got := signTest(c.wins, c.losses); got != c.want {
			t.Errorf("signTest(%d, %d) = %v, want %v", c.wins, c.losses, got, c.want)
		}
	}
}

// Every way in which up to 30 pairs can fall is counted, so this needs no sampling.
func TestIdenticalVersionsAreSeldomCalledDifferent(t *testing.T) {
	for pairs := range 31 {
		chance, each := 0.0, math.Pow(0.5, float64(pairs))
		for wins := range pairs + 1 {
			if significant(wins, pairs-wins) {
				chance += each
			}
			each *= float64(pairs-wins) / float64(wins+1)
		}
		if chance > significance || (chance > 0) != (pairs >= 6) {
			t.Errorf("%d pairs are significant with a chance of %v", pairs, chance)
		}
	}
}

func TestAnInconclusiveComparisonIsNeverSignificant(t *testing.T) {
	var report turn.Report
	for range 8 {
		report.Pairs = append(report.Pairs, turn.Pair{Verdict: turn.BaselineBetter})
	}
	if tally(&report); !report.Significant {
		t.Error("8 losses of 8 are not significant")
	}
	report.Pairs = append(report.Pairs, turn.Pair{Verdict: turn.Inconclusive})
	if tally(&report); report.Significant {
		t.Error("it is significant although a run failed")
	}
}
