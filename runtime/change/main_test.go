package change

import (
	"context"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/core"
	"amux/runtime/internal/pipeline"
	"amux/runtime/settings"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// openService is one amux process on home.
func openService(t testing.TB, home string) *Service {
	library, store := must(gitops.Open(t.Context(), home, zerolog.Nop())), must(state.Open(t.Context(), home))
	t.Cleanup(func() { _, _ = library.Close(), store.Close() })
	return New(must(core.New(t.Context(), library, store, core.Policy{ReceiptTTL: time.Hour}, pipeline.Deployment{}, zerolog.Nop())))
}

func ownerIn(ctx context.Context) turn.Caller {
	return turn.Caller{Sender: turn.Sender{Role: turn.Owner, ID: "terminal:test"}, Conversation: turn.Conversation{Private: true}, Life: ctx}
}

func accepting(turn.Preview, []refusal.Reason) (bool, error) { return true, nil }

// replacing returns the patch that gives local/dba this profile.yaml, creating it if need be.
func replacing(ctx context.Context, e *Service, profile string) string {
	const name = "dba"
	path := string(skills.ProfileUnit(name)) + "/profile.yaml"
	before, err := skills.ReadUnits(must(e.core.Pipeline.Base(ctx)).FS, skills.ProfileUnit(name))
	if err != nil {
		before = skills.Template(name)
	}
	return must(e.core.Library.Diff(ctx, skills.Files{path: before[path]}, skills.Files{path: {Data: []byte(profile)}}))
}

func settingsOf(s *Service) *settings.Store { return settings.New(s.core) }
