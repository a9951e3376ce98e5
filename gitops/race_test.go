package gitops

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"

	"amux/gitops/refusal"
	"amux/testdata/race"
)

// register is the library as a compare-and-swap register that holds the prompt.
var register = porcupine.Model{
	Init: func() any { return "first" },
	Step: func(state, input, output any) (bool, any) {
		r, a := input.(request), output.(*answer)
		switch {
		case r.To == "":
			return a.Prompt == state, state
		case r.From == state:
			return a == nil || a.Refusal == nil, r.To
		}
		return a == nil || a.Refusal != nil, state
	},
}

func TestRacingProcessesUnderKillsAreLinearizable(t *testing.T) {
	t.Parallel()
	home := newTestHome(t, packWith())
	r := race.Race[request, answer]{
		Publisher: func() *exec.Cmd { return publisher(home) },
		Read:      func(int) request { return request{} },
		Swap: func(_ int, read *answer, to string) request {
			return request{Base: read.Revision, From: read.Prompt, To: to}
		},
	}
	r.Run(t, 5)
	r.Found(request{}, answer{Prompt: prompt(t, current(t, home.open(t)))})
	r.Check(t, register)

	log, won, lost, unknown := strings.Split(home.id("", "log", "--format=%H %s", "main"), "\n"), 0, 0, 0
	for _, op := range r.History {
		switch q, a := op.Input.(request), op.Output.(*answer); {
		case a != nil && a.Refusal != nil && a.Refusal.Code != refusal.RevisionConflict:
			t.Errorf("%+v: %v", q, a.Refusal)
		case q.To == "":
		case a == nil:
			unknown++
		case a.Refusal != nil:
			lost++
		case slices.Contains(log, fmt.Sprint(a.Revision, " ", q.To)):
			won++
		default:
			t.Errorf("%s was acknowledged as %s, and is not in main's history", q.To, a.Revision)
		}
	}
	t.Logf("%d swaps won, %d lost and %d unanswered made %d commits", won, lost, unknown, len(log)-1)
	if won == 0 || lost == 0 || len(log)-1 > won+unknown {
		t.Error("want winners, losers, and no commit of a loser's")
	}
	home.wantTidy()
}
