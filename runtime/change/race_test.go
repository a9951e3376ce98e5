package change

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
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
	"amux/testdata/race"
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
// whatever has become of the others.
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

func TestEachExpertIsLinearizableUnderRacesAndKills(t *testing.T) {
	ctx, home, experts := t.Context(), t.TempDir(), []skills.Name{"one", "two"}
	p := openByExpert(ctx, home)
	t.Cleanup(func() { _, _ = p.Library.Close(), p.Store.Close() })
	for _, expert := range experts {
		swap{Expert: expert, Base: must(p.Base(ctx)).Revision, To: "first"}.do(ctx, p)
	}
	r := race.Race[swap, answer]{
		Publisher: func() *exec.Cmd {
			cmd := exec.Command(os.Args[0])
			cmd.Env = append(os.Environ(), publisherVariable+"="+home, "GORACE=atexit_sleep_ms=0 halt_on_error=1")
			return cmd
		},
		Read: func(n int) swap { return swap{Expert: experts[n%len(experts)]} },
		Swap: func(n int, read *answer, to string) swap {
			return swap{Expert: experts[n%len(experts)], Base: read.Base, From: read.Prompt, To: to}
		},
	}
	r.Run(t, 3)
	for _, expert := range experts {
		r.Found(swap{Expert: expert}, swap{Expert: expert}.do(ctx, p))
	}
	r.Check(t, registers)

	log, replayed, lost := must(p.Library.Log(ctx, gitops.Query{})), 0, 0
	for _, op := range r.History {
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
