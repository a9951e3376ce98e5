package change

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
	"amux/testdata/standin/trap"
)

// With this variable naming a home, the test binary is a publisher: it answers each swap on its input.
const publisherVariable = "PIPELINE_TEST_PUBLISHER"

// A swap previews replacing an expert's prompt at Base, where it is From, and publishes that. Without a To, it reads.
type swap struct {
	Expert   skills.Name
	Base     gitops.Revision
	From, To string
}

type answer struct {
	Base, Revision gitops.Revision
	Prompt         string
	Refusal        *refusal.Error
}

func openByExpert(ctx context.Context, home string) *Pipeline {
	library := must(gitops.Open(ctx, home, zerolog.Nop()))
	return &Pipeline{
		Library: library, Store: must(state.Open(ctx, home)), Origins: experts.NewOrigins(library),
		Key: []byte("key"), Policy: Policy{ReceiptTTL: time.Hour, Conflicts: consent.ExpertConflicts},
	}
}

func runPublisher(home string) {
	ctx := context.Background()
	p := openByExpert(ctx, home)
	defer p.Library.Close()
	for swaps := json.NewDecoder(os.Stdin); ; {
		var s swap
		if swaps.Decode(&s) != nil || json.NewEncoder(os.Stdout).Encode(s.do(ctx, p)) != nil {
			return
		}
	}
}

func (s swap) do(ctx context.Context, p *Pipeline) (a answer) {
	path := string(skills.ProfileUnit(s.Expert)) + "/prompt.md"
	if s.To == "" {
		base := must(p.Base(ctx))
		return answer{Base: base.Revision, Prompt: string(must(fs.ReadFile(base.FS, path)))}
	}
	// This Writer overwrites whatever is there, so only the rule for conflicts keeps it from undoing a commit.
	write := func(_ context.Context, base Base) (Edit, error) {
		files := skills.Template(s.Expert)
		files[path] = skills.File{Data: []byte(s.To)}
		return Edit{Operation: turn.Edit, Target: s.Expert.Local(),
			Change: gitops.Change{Base: base.Revision, Target: s.Expert, Put: files}}, nil
	}
	proposal := must(p.Propose(ctx, owner(ctx), must(p.Library.At(ctx, skills.Local, s.Base)), write))
	revision, err := p.Commit(ctx, owner(ctx), proposal, proposal.Record())
	if a.Revision = revision; err != nil {
		a.Refusal = refusal.From(err)
	}
	return a
}

// registers is the library as one compare-and-swap register for each expert, so a swap must win
// whatever has become of the others. One with no answer may have happened, and is recorded as never returning.
var registers = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byExpert := map[skills.Name][]porcupine.Operation{}
		for _, op := range history {
			byExpert[op.Input.(swap).Expert] = append(byExpert[op.Input.(swap).Expert], op)
		}
		return slices.Collect(maps.Values(byExpert))
	},
	Init: func() any { return "first" },
	Step: func(state, input, output any) (bool, any) {
		s, a := input.(swap), output.(*answer)
		switch {
		case s.To == "":
			return a.Prompt == state, state
		case s.From == state:
			return a == nil || a.Refusal == nil, s.To
		}
		return a == nil || a.Refusal != nil && a.Refusal.Code == refusal.RevisionConflict, state
	},
}

// A race records what its publishers were asked, and what they answered.
type race struct {
	home  string
	began time.Time

	mu      sync.Mutex
	history []porcupine.Operation
}

// live has one publisher read and swap a few times, and kills it during the last swap.
func (r *race) live(t *testing.T, name string, expert skills.Name, random *rand.Rand) {
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), publisherVariable+"="+r.home, "GORACE=atexit_sleep_ms=0 halt_on_error=1"), os.Stderr
	in, answers := must(cmd.StdinPipe()), json.NewDecoder(must(cmd.StdoutPipe()))
	defer trap.Start(t, cmd)()
	defer in.Close()
	ask := func(s swap) (a *answer, took time.Duration) {
		call, returned := time.Since(r.began), time.Duration(math.MaxInt64)
		if json.NewEncoder(in).Encode(s) == nil && answers.Decode(&a) == nil {
			returned = time.Since(r.began)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.history = append(r.history, porcupine.Operation{Input: s, Output: a, Call: int64(call), Return: int64(returned)})
		return a, returned - call
	}

	const swaps = 4
	var longest time.Duration
	for n := range swaps {
		read, _ := ask(swap{Expert: expert})
		if read == nil {
			t.Fatalf("%s died unasked", name)
		}
		if n == swaps-1 {
			defer time.AfterFunc(time.Duration(random.Float64()*float64(longest)), func() { _ = cmd.Process.Kill() }).Stop()
		}
		_, took := ask(swap{Expert: expert, Base: read.Base, From: read.Prompt, To: fmt.Sprint(name, "-", n)})
		longest = max(longest, took)
	}
}

func TestEachExpertIsLinearizableUnderRacesAndKills(t *testing.T) {
	ctx, r, experts := t.Context(), &race{home: t.TempDir(), began: time.Now()}, []skills.Name{"one", "two"}
	p := openByExpert(ctx, r.home)
	t.Cleanup(func() { _, _ = p.Library.Close(), p.Store.Close() })
	for _, expert := range experts {
		swap{Expert: expert, Base: must(p.Base(ctx)).Revision, To: "first"}.do(ctx, p)
	}
	t.Run("publishers", func(t *testing.T) {
		var publishers sync.WaitGroup
		for n := range 4 {
			// Unlike parallel subtests, these all run at once on any number of cores.
			publishers.Go(func() {
				t.Run(fmt.Sprint(n), func(t *testing.T) {
					random := rand.New(rand.NewPCG(1, uint64(n)))
					for life := range 3 {
						r.live(t, fmt.Sprint(n, "-", life), experts[n%len(experts)], random)
					}
				})
			})
		}
		publishers.Wait()
	})

	for _, expert := range experts {
		read, now := swap{Expert: expert}, int64(time.Since(r.began))
		r.history = append(r.history, porcupine.Operation{Input: read, Output: new(read.do(ctx, p)), Call: now, Return: now})
	}
	if verdict := porcupine.CheckOperationsTimeout(registers, r.history, time.Minute); verdict != porcupine.Ok {
		t.Errorf("the history of %d operations is %s", len(r.history), verdict)
	}
	log, replayed, lost := must(p.Library.Log(ctx, gitops.Query{})), 0, 0
	for _, op := range r.history {
		s, a := op.Input.(swap), op.Output.(*answer)
		if s.To == "" || a == nil {
			continue
		}
		switch at := slices.IndexFunc(log, func(c gitops.Commit) bool { return c.Revision == a.Revision }); {
		case a.Refusal != nil:
			lost++
		case at < 0:
			t.Errorf("%s was acknowledged as %s, and is not in main's history", s.To, a.Revision)
		case log[at+1].Revision != s.Base:
			replayed++
		}
	}
	t.Logf("of %d commits %d were replayed, and %d swaps lost", len(log), replayed, lost)
	if replayed == 0 || lost == 0 {
		t.Error("want swaps that were replayed, and swaps that lost")
	}
}
