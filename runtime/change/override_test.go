package change

import (
	"context"
	"sync"
	"testing"

	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

const (
	wideTone   = "description: d\nsettings: {tone: {type: string, enum: [kind, blunt]}}\n"
	narrowTone = "description: d\nsettings: {tone: {type: string, enum: [kind]}}\n"
)

func TestAValueStoredAfterThePreviewStopsThePublish(t *testing.T) {
	ctx, e, dba := t.Context(), openIn(t, t.TempDir()), skills.Name("dba").Local()
	before := must(e.Override(ctx, owner(ctx), dba, replacing(ctx, e, wideTone), accepting))

	_, err := e.Override(ctx, owner(ctx), dba, replacing(ctx, e, narrowTone), func(turn.Preview, []refusal.Reason) (bool, error) {
		return true, settingsOf(e).Set(ctx, owner(ctx), dba, "tone", "blunt")
	})
	if reasons := refusal.From(err).Reasons; len(reasons) != 1 || reasons[0].Kind != refusal.Settings || must(e.Base(ctx)).Revision != before {
		t.Fatalf("the publish ended with %v %v", err, reasons)
	}
}

func TestOfASetAndAPublishThatRaceExactlyOneWins(t *testing.T) {
	ctx, home, dba := t.Context(), t.TempDir(), skills.Name("dba").Local()
	publisher, setter := openIn(t, home), openIn(t, home)
	for range 5 {
		_, _ = publisher.Override(ctx, owner(ctx), dba, replacing(ctx, publisher, wideTone), accepting) // no change, if the set won
		if err := settingsOf(setter).Unset(ctx, owner(ctx), dba, "tone"); err != nil {
			t.Fatal(err)
		}
		var (
			setting sync.WaitGroup
			set     error
		)
		_, published := publisher.Override(ctx, owner(ctx), dba, replacing(ctx, publisher, narrowTone), func(turn.Preview, []refusal.Reason) (bool, error) {
			setting.Go(func() {
				for range 20 {
					if set = settingsOf(setter).Set(ctx, owner(ctx), dba, "tone", "kind"); set != nil {
						return
					}
				}
				set = settingsOf(setter).Set(ctx, owner(ctx), dba, "tone", "blunt")
			})
			return true, nil
		})
		setting.Wait()
		if (set == nil) == (published == nil) {
			t.Fatalf("the set ended with %v, and the publish with %v", set, published)
		}
	}
}

func TestAPublishDoesNotOutliveItsGrant(t *testing.T) {
	ctx, e := t.Context(), openIn(t, t.TempDir())
	before := must(e.Base(ctx)).Revision
	life, end := context.WithCancel(ctx)
	defer end()
	_, err := e.Override(ctx, owner(life), skills.Name("dba").Local(), replacing(ctx, e, wideTone), func(turn.Preview, []refusal.Reason) (bool, error) {
		end()
		return true, nil
	})
	if !refusal.Is(err, refusal.NotAuthorized) || must(e.Base(ctx)).Revision != before {
		t.Fatalf("the publish ended with %v", err)
	}
}
