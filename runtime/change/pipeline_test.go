package change

import (
	"context"
	"os"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

func TestMain(m *testing.M) {
	if home := os.Getenv(publisherVariable); home != "" {
		runPublisher(home)
		return
	}
	goleak.VerifyTestMain(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T) *Pipeline { return openIn(t, t.TempDir()) }

func owner(life context.Context) turn.Caller {
	return turn.Caller{Sender: turn.Sender{Role: turn.Owner, ID: "test:owner"},
		Conversation: turn.Conversation{Private: true}, Life: life}
}

// writing is the Writer that gives local/dba this profile.yaml.
func writing(profile string) Writer {
	const name skills.Name = "dba"
	return func(_ context.Context, base Base) (Edit, error) {
		files := skills.Template(name)
		files[string(skills.ProfileUnit(name))+"/profile.yaml"] = skills.File{Data: []byte("description: d\n" + profile)}
		return Edit{Operation: turn.Edit, Target: name.Local(),
			Change: gitops.Change{Base: base.Revision, Target: name, Put: files}}, nil
	}
}

func agree(turn.Preview) (bool, error) { return true, nil }

func TestOnlyTheShownTreeIsCommittedAndOnlyOnce(t *testing.T) {
	ctx, p := t.Context(), open(t)
	shown, other := must(p.ProposeNow(ctx, owner(ctx), writing(""))),
		must(p.ProposeNow(ctx, owner(ctx), writing("permission: full")))
	if base := must(p.Base(ctx)); base.Revision != shown.Preview.Base {
		t.Fatal("a proposal moved main")
	}
	if _, err := p.Commit(ctx, owner(ctx), other, shown.Record()); !refusal.Is(err, refusal.ReceiptMismatch) {
		t.Errorf("committing another edit ended with %v", err)
	}
	revision := must(p.Commit(ctx, owner(ctx), shown, shown.Record()))
	if must(p.Base(ctx)).Tree != shown.Preview.Tree || must(p.Committed(ctx, shown.Preview.ID, shown.Preview.Base)) != revision {
		t.Error("main is not what was shown, or its receipt is not recorded")
	}
	if _, err := p.Commit(ctx, owner(ctx), shown, shown.Record()); !refusal.Is(err, refusal.RevisionConflict) {
		t.Errorf("a second commit ended with %v", err)
	}
	if must(p.Committed(ctx, other.Preview.ID, other.Preview.Base)) != "" {
		t.Error("a preview that was never committed has a commit")
	}
}

func TestACommitNeedsTheGrant(t *testing.T) {
	ctx, p := t.Context(), open(t)
	proposal := must(p.ProposeNow(ctx, owner(ctx), writing("")))
	ended, end := context.WithCancel(ctx)
	end()
	member, task := owner(ctx), owner(ctx)
	member.Sender.Role, task.Agent = turn.Member, &turn.AgentInfo{Task: "t"}
	for name, caller := range map[string]turn.Caller{"nobody": {}, "an ended turn": owner(ended),
		"a member": member, "a Task": task} {
		if _, err := p.Commit(ctx, caller, proposal, proposal.Record()); !refusal.Is(err, refusal.NotAuthorized) {
			t.Errorf("the commit of %s ended with %v", name, err)
		}
	}
}

func TestEveryReasonIsGivenAtOnce(t *testing.T) {
	ctx, p := t.Context(), open(t)
	p.Deployment.Bots = []Bot{{Name: "team", Expert: skills.Name("dba").Local()}}
	must(p.Offer(ctx, p.AtTerminal(owner(ctx), agree), writing("settings: {tone: {type: string}}")))
	if err := p.Store.Settings().Set(ctx, []state.Slot{{Expert: skills.Name("dba").Local()}},
		"tone", new(must(skills.Setting{Type: skills.StringSetting}.Parse("blunt")))); err != nil {
		t.Fatal(err)
	}
	write := writing("labels: [hr]").With(func(e *Edit) { e.Author = experts.AgentReader(skills.Labels{"legal"}) })
	_, err := p.ProposeNow(ctx, owner(ctx), write)
	if !refusal.Is(err, refusal.Incompatible) {
		t.Fatalf("the proposal ended with %v", err)
	}
	var kinds []refusal.ReasonKind
	for _, reason := range refusal.From(err).Reasons {
		kinds = append(kinds, reason.Kind)
	}
	if !slices.Equal(kinds, []refusal.ReasonKind{refusal.Schema, refusal.Settings, refusal.Links, refusal.Labels}) {
		t.Errorf("the reasons are %v", kinds)
	}
}

func TestALabelledExpertIsChangedOnlyByThoseWhoMayReadIt(t *testing.T) {
	ctx, p := t.Context(), open(t)
	must(p.Offer(ctx, p.AtTerminal(owner(ctx), agree), writing("labels: [hr]")))
	inGroup := owner(ctx)
	inGroup.Conversation.Private = false
	for name, test := range map[string]struct {
		caller turn.Caller
		author experts.Reader
		want   refusal.Code
	}{
		"a person":               {owner(ctx), experts.Reader{}, ""},
		"a person in a group":    {inGroup, experts.Reader{}, refusal.NotAuthorized},
		"the agent":              {owner(ctx), experts.AgentReader(nil), refusal.DelegationRequired},
		"its child":              {owner(ctx), experts.AgentReader(nil).Child(skills.Labels{"hr"}), ""},
		"another expert's child": {owner(ctx), experts.AgentReader(nil).Child(skills.Labels{"legal"}), refusal.ForbiddenPath},
	} {
		_, err := p.ProposeNow(ctx, test.caller, writing("labels: [hr]\n# more").With(func(e *Edit) { e.Author = test.author }))
		if (err != nil || test.want != "") && !refusal.Is(err, test.want) {
			t.Errorf("%s: %v, want %q", name, err, test.want)
		}
	}
}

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
	if reasons := refusal.From(err).Reasons; len(reasons) != 1 || reasons[0].Kind != refusal.Settings ||
		must(e.Base(ctx)).Revision != before {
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
		_, published := publisher.Override(ctx, owner(ctx), dba, replacing(ctx, publisher, narrowTone),
			func(turn.Preview, []refusal.Reason) (bool, error) {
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
	_, err := e.Override(ctx, owner(life), skills.Name("dba").Local(), replacing(ctx, e, wideTone),
		func(turn.Preview, []refusal.Reason) (bool, error) {
			end()
			return true, nil
		})
	if !refusal.Is(err, refusal.NotAuthorized) || must(e.Base(ctx)).Revision != before {
		t.Fatalf("the publish ended with %v", err)
	}
}
