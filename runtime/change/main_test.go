package change

import (
	"context"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// openIn is one amux process on home.
func openIn(t testing.TB, home string) *Pipeline {
	library, store := must(gitops.Open(t.Context(), home, zerolog.Nop())), must(state.Open(t.Context(), home))
	t.Cleanup(func() { _, _ = library.Close(), store.Close() })
	return must(NewPipeline(t.Context(), library, store, Policy{ReceiptTTL: time.Hour}, Deployment{}))
}

func accepting(turn.Preview, []refusal.Reason) (bool, error) { return true, nil }

// replacing returns the patch that gives local/dba this profile.yaml, creating it if need be.
func replacing(ctx context.Context, e *Pipeline, profile string) string {
	const name = "dba"
	path := string(skills.ProfileUnit(name)) + "/profile.yaml"
	before, err := skills.ReadUnits(must(e.Base(ctx)).FS, skills.ProfileUnit(name))
	if err != nil {
		before = skills.Template(name)
	}
	return must(e.Library.Differ().Files(ctx, skills.Files{path: before[path]}, skills.Files{path: {Data: []byte(profile)}}))
}

func settingsOf(p *Pipeline) *experts.Settings {
	return experts.NewSettings(p.Library, p.Store, p.RefuseKeysIn)
}
