package change

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/turn"
	"amux/skills"
)

// twoHomes returns two libraries that share a repository on disk. Both have local/dba.
func twoHomes(t *testing.T) (ours, theirs *Remote) {
	ctx, config := t.Context(), RemoteConfig{URL: t.TempDir()}
	must(exec.Command("git", "init", "--bare", config.URL).Output())
	ours, theirs = NewRemote(open(t), config, zerolog.Nop()), NewRemote(open(t), config, zerolog.Nop())
	publishAndPush(t, theirs, writing(""))
	must(ours.Pull(ctx, ours.pipeline.AtTerminal(owner(ctx), agree), "", RemoteOptions{}))
	return ours, theirs
}

func publishAndPush(t *testing.T, r *Remote, write Writer) {
	ctx := t.Context()
	must(r.pipeline.Offer(ctx, r.pipeline.AtTerminal(owner(ctx), agree), write))
	must(r.Push(ctx, owner(ctx), RemoteOptions{}))
}

func TestAPullIsPublishedOnlyOnceConfirmed(t *testing.T) {
	ctx := t.Context()
	ours, theirs := twoHomes(t)
	publishAndPush(t, theirs, writing("permission: full"))
	var shown turn.Preview
	declining := ours.pipeline.AtTerminal(owner(ctx), func(p turn.Preview) (bool, error) { shown = p; return false, nil })
	if revision := must(ours.Pull(ctx, declining, "", RemoteOptions{})); revision != "" || shown.Pulled.Commits != 1 {
		t.Fatalf("a declined pull of %d commits made %q", shown.Pulled.Commits, revision)
	}
	if status := must(ours.Status(ctx, owner(ctx), time.Hour)); status.Behind != 1 || status.Problem != nil {
		t.Errorf("the status is %+v", status)
	}
	must(ours.Pull(ctx, ours.pipeline.AtTerminal(owner(ctx), agree), "", RemoteOptions{}))
	if tree := must(ours.pipeline.Base(ctx)).Tree; tree != shown.Tree || tree != must(theirs.pipeline.Base(ctx)).Tree {
		t.Error("main is not what was shown, or not what was pushed")
	}
}

func TestAPullCannotRemoveTheExpertOfABot(t *testing.T) {
	ctx, dba := t.Context(), skills.Name("dba").Local()
	ours, theirs := twoHomes(t)
	ours.pipeline.Deployment.Bots = []Bot{{Name: "team", Expert: dba}}
	publishAndPush(t, theirs, Retire(dba))
	_, err := ours.Pull(ctx, ours.pipeline.AtTerminal(owner(ctx), agree), "", RemoteOptions{})
	isLink := func(r refusal.Reason) bool { return r.Kind == refusal.Links }
	if !refusal.Is(err, refusal.Incompatible) || !slices.ContainsFunc(refusal.From(err).Reasons, isLink) {
		t.Errorf("the pull ended with %v", err)
	}
}

func TestAPullIsNeverReplayed(t *testing.T) {
	ctx := t.Context()
	ours, theirs := twoHomes(t)
	p := ours.pipeline
	p.Policy.Conflicts = consent.ExpertConflicts
	publishAndPush(t, theirs, writing("permission: full"))
	_, err := ours.Pull(ctx, p.AtTerminal(owner(ctx), func(turn.Preview) (bool, error) {
		_, err := p.Offer(ctx, p.AtTerminal(owner(ctx), agree), Apply(skills.Name("other").Local(), ""))
		return true, err
	}), "", RemoteOptions{})
	if !refusal.Is(err, refusal.RevisionConflict) {
		t.Errorf("the pull ended with %v", err)
	}
}

func TestOnlyAnOwnerReachesTheRemote(t *testing.T) {
	ctx := t.Context()
	r, member := NewRemote(open(t), RemoteConfig{URL: t.TempDir()}, zerolog.Nop()), owner(ctx)
	member.Sender.Role = turn.Member
	_, pushed := r.Push(ctx, member, RemoteOptions{})
	_, pulled := r.Pull(ctx, r.pipeline.AtTerminal(member, agree), "", RemoteOptions{})
	_, asked := r.Status(ctx, member, time.Hour)
	for name, err := range map[string]error{"push": pushed, "pull": pulled, "status": asked} {
		if !refusal.Is(err, refusal.NotAuthorized) {
			t.Errorf("a member's %s ended with %v", name, err)
		}
	}
}
