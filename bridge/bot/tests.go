package bot

import (
	"amux/bridge"
	"amux/runtime/turn"
)

// showTests puts the report of saved tests on a card, which is green only if a case ran and none went wrong.
func (x *exchange) showTests(e bridge.Event) error {
	if e.Improvement != nil {
		return x.showImprovement(e)
	}
	r, colour := *e.Tests, Grey
	if !r.OK() {
		colour = Orange
	} else if r.Count(turn.CasePassed)+r.Count(turn.CaseFixed) > 0 && r.Count(turn.CaseFlaky)+r.Count(turn.CaseUnclear) == 0 {
		colour = Green
	}
	return x.showSummarized(e, e.Language.Pick("%s: %s", "%s：%s", r.Target, e.Language.TestCounts(r)), colour)
}

func (x *exchange) showImprovement(e bridge.Event) error {
	i, colour := e.Improvement, Grey
	if i.Outcome == turn.Improved {
		colour = Green
	} else if !i.OK() {
		colour = Orange
	}
	return x.showSummarized(e, e.Language.Pick("%s: %s", "%s：%s", i.Target, e.Language.ImproveOutcome(i.Outcome)), colour)
}
