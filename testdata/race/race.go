// Package race has processes read and swap a value at once, kills each in the middle of a swap,
// and checks that what they answered could have happened one step at a time.
package race

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"amux/testdata/standin/trap"
)

// A Race records what its publishers were asked, and what they answered.
type Race[Request, Answer any] struct {
	// Publisher returns a process that answers each Request on its input, in JSON.
	Publisher func() *exec.Cmd
	// Read returns the request with which the nth publisher reads.
	Read func(n int) Request
	// Swap returns its request to replace what it has read.
	Swap func(n int, read *Answer, to string) Request

	// History has a Request and an *Answer for each operation. One with no answer
	// may have happened, so its *Answer is nil and it is recorded as never returning.
	History []porcupine.Operation

	began time.Time
	mu    sync.Mutex
}

// Run races four publishers, and starts each again until it has been killed so many times.
func (r *Race[Request, Answer]) Run(t *testing.T, kills int) {
	r.began = time.Now()
	var publishers sync.WaitGroup
	for n := range 4 {
		// Unlike parallel subtests, these all run at once on any number of cores.
		publishers.Go(func() {
			t.Run(fmt.Sprint(n), func(t *testing.T) {
				random := rand.New(rand.NewPCG(1, uint64(n)))
				for life := range kills {
					r.live(t, n, fmt.Sprint(n, "-", life), random)
				}
			})
		})
	}
	publishers.Wait()
}

// live has one process read and swap a few times, and kills it during the last swap.
func (r *Race[Request, Answer]) live(t *testing.T, n int, name string, random *rand.Rand) {
	cmd := r.Publisher()
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	defer trap.Start(t, cmd)()
	defer in.Close()
	answers := json.NewDecoder(out)
	ask := func(q Request) (a *Answer, took time.Duration) {
		call, returned := time.Since(r.began), time.Duration(math.MaxInt64)
		if json.NewEncoder(in).Encode(q) == nil && answers.Decode(&a) == nil {
			returned = time.Since(r.began)
		}
		r.record(q, a, call, returned)
		return a, returned - call
	}

	const swaps = 4
	var longest time.Duration
	for swap := range swaps {
		read, _ := ask(r.Read(n))
		if read == nil {
			t.Fatalf("%s died unasked", name)
		}
		if swap == swaps-1 {
			defer time.AfterFunc(time.Duration(random.Float64()*float64(longest)), func() { _ = cmd.Process.Kill() }).Stop()
		}
		_, took := ask(r.Swap(n, read, fmt.Sprint(name, "-", swap)))
		longest = max(longest, took)
	}
}

func (r *Race[Request, Answer]) record(q Request, a *Answer, call, returned time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.History = append(r.History, porcupine.Operation{Input: q, Output: a, Call: int64(call), Return: int64(returned)})
}

// Found records a read that the test itself has made after Run.
func (r *Race[Request, Answer]) Found(read Request, a Answer) {
	now := time.Since(r.began)
	r.record(read, &a, now, now)
}

// Check fails the test unless the History is linearizable under a model.
func (r *Race[Request, Answer]) Check(t *testing.T, model porcupine.Model) {
	t.Helper()
	if verdict := porcupine.CheckOperationsTimeout(model, r.History, time.Minute); verdict != porcupine.Ok {
		t.Errorf("the history of %d operations is %s", len(r.History), verdict)
	}
}
