package gitops

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"amux/gitops/refusal"
	"amux/testdata/standin/trap"
)

// register is the library as a compare-and-swap register that holds the prompt.
// A swap with no answer may have happened, so it is recorded as never returning.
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

// A race records what its publishers were asked, and what they answered.
type race struct {
	testHome
	began time.Time

	mu      sync.Mutex
	history []porcupine.Operation
}

// live has one publisher read and swap a few times, and kills it during the last swap.
func (r *race) live(t *testing.T, name string, random *rand.Rand) {
	cmd := publisher(r.testHome)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	succeed(t, err)
	out, err := cmd.StdoutPipe()
	succeed(t, err)
	defer trap.Start(t, cmd)()
	defer in.Close()
	answers := json.NewDecoder(out)
	ask := func(q request) (a *answer, took time.Duration) {
		call, returned := time.Since(r.began), time.Duration(math.MaxInt64)
		if json.NewEncoder(in).Encode(q) == nil && answers.Decode(&a) == nil {
			returned = time.Since(r.began)
		}
		if a != nil && a.Refusal != nil && a.Refusal.Code != refusal.RevisionConflict {
			t.Errorf("%s: %v", name, a.Refusal)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.history = append(r.history, porcupine.Operation{Input: q, Output: a, Call: int64(call), Return: int64(returned)})
		return a, returned - call
	}

	const swaps = 4
	var longest time.Duration
	for n := range swaps {
		read, _ := ask(request{})
		if read == nil {
			t.Fatalf("%s died unasked", name)
		}
		if n == swaps-1 {
			defer time.AfterFunc(time.Duration(random.Float64()*float64(longest)), func() { _ = cmd.Process.Kill() }).Stop()
		}
		_, took := ask(request{Base: read.Revision, From: read.Prompt, To: fmt.Sprint(name, "-", n)})
		longest = max(longest, took)
	}
}

func TestRacingProcessesUnderKillsAreLinearizable(t *testing.T) {
	t.Parallel()
	r := &race{testHome: newTestHome(t, packWith()), began: time.Now()}
	t.Run("publishers", func(t *testing.T) {
		var publishers sync.WaitGroup
		for p := range 4 {
			// Unlike parallel subtests, these all run at once on any number of cores.
			publishers.Go(func() {
				t.Run(fmt.Sprint(p), func(t *testing.T) {
					random := rand.New(rand.NewPCG(1, uint64(p)))
					for life := range 5 {
						r.live(t, fmt.Sprint(p, "-", life), random)
					}
				})
			})
		}
		publishers.Wait()
	})

	last := prompt(t, current(t, r.open(t)))
	now := int64(time.Since(r.began))
	r.history = append(r.history, porcupine.Operation{Input: request{}, Output: &answer{Prompt: last}, Call: now, Return: now})
	if verdict := porcupine.CheckOperationsTimeout(register, r.history, time.Minute); verdict != porcupine.Ok {
		t.Errorf("the history of %d operations is %s", len(r.history), verdict)
	}
	log, won, lost, unknown := strings.Split(r.id("", "log", "--format=%H %s", "main"), "\n"), 0, 0, 0
	for _, op := range r.history {
		switch q, a := op.Input.(request), op.Output.(*answer); {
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
	r.wantTidy()
}
