package experts

import (
	"context"
	"slices"
	"testing"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// A testLibrary is a real library that a test changes with no pipeline.
type testLibrary struct {
	*gitops.Library
	ctx context.Context
}

func newTestLibrary(t *testing.T) testLibrary {
	library := must(gitops.Open(t.Context(), t.TempDir(), zerolog.Nop()))
	t.Cleanup(func() { _ = library.Close() })
	return testLibrary{library, t.Context()}
}

func (l testLibrary) commit(change gitops.Change, trailers ...gitops.Trailer) {
	change.Base = must(l.Current(l.ctx, skills.Local)).Revision
	must(l.Publish(l.ctx, gitops.Publication{
		Change: change, Tree: must(l.Preview(l.ctx, change)).After.Tree, Subject: "Change", Trailers: trailers,
		Guard: func(*gitops.Preview) error { return nil },
	}))
}

// put gives an expert this profile.yaml, and returns the expert as it then is.
func (l testLibrary) put(name skills.Name, profile string) *gitops.Snapshot {
	files := skills.Template(name)
	files[string(skills.ProfileUnit(name))+"/profile.yaml"] = skills.File{Data: []byte("description: d\n" + profile)}
	l.commit(gitops.Change{Target: name, Put: files})
	return must(l.Latest(l.ctx, name.Local()))
}

func (l testLibrary) rename(from, to skills.Name) {
	old := skills.ProfileUnit(from)
	files := must(skills.ReadUnits(must(l.Current(l.ctx, skills.Local)).FS, old))
	l.commit(gitops.Change{Target: to, RenamedFrom: from, Remove: []skills.Unit{old}, Put: files.MoveProfile(from, to)},
		gitops.Trailer{Key: gitops.OperationTrailer, Value: string(turn.Rename)},
		gitops.Trailer{Key: gitops.ExpertTrailer, Value: to.Local().String()},
		gitops.Trailer{Key: gitops.RenamedFromTrailer, Value: from.Local().String()})
}

func inPrivate(role turn.Role) turn.Caller {
	return turn.Caller{Sender: turn.Sender{Role: role}, Conversation: turn.Conversation{Private: true}}
}

func TestALabelProtectsEarlierRevisionsToo(t *testing.T) {
	l := newTestLibrary(t)
	frozen := l.put("dba", "")
	l.put("dba", "labels: [hr]")
	inGroup, task := inPrivate(turn.Owner), inPrivate(turn.Owner)
	inGroup.Conversation.Private, task.Agent = false, &turn.AgentInfo{Task: "t"}
	for name, caller := range map[string]turn.Caller{
		"nobody": {}, "a member": inPrivate(turn.Member), "an owner in a group": inGroup, "a Task without the label": task,
	} {
		if _, err := Visible(l.ctx, l.Library, caller, frozen.Ref); !refusal.Is(err, refusal.NotAuthorized) {
			t.Errorf("%s looked, and got %v", name, err)
		}
		if _, err := MayRun(l.ctx, l.Library, caller, frozen); !refusal.Is(err, refusal.NotAuthorized) {
			t.Errorf("%s ran it, and got %v", name, err)
		}
	}
	if labels := must(MayRun(l.ctx, l.Library, inPrivate(turn.Owner), frozen)); !slices.Equal(labels, skills.Labels{"hr"}) {
		t.Errorf("the owner's run exposes %v", labels)
	}
}

func TestRightsAreTheLeastOfFrozenPublishedAndCaller(t *testing.T) {
	l, owner := newTestLibrary(t), inPrivate(turn.Owner)
	want := func(when string, caller turn.Caller, frozen *gitops.Snapshot, permission skills.Permission, delegates int) {
		t.Helper()
		got := must(Rights(l.ctx, l.Library, caller, frozen))
		if got.Permission != permission || len(got.Delegates) != delegates {
			t.Errorf("%s: %+v, want %s and %d delegates", when, got, permission, delegates)
		}
	}
	l.put("helper", "")
	wide := l.put("dba", "permission: full\ndelegates: [local/helper]")
	want("as published", owner, wide, skills.Full, 1)
	want("for a member", inPrivate(turn.Member), wide, skills.ReadOnly, 1)
	narrow := l.put("dba", "permission: workspace")
	want("once narrowed", owner, wide, skills.Workspace, 0)
	l.put("dba", "permission: full\ndelegates: [local/helper]")
	want("once widened", owner, narrow, skills.Workspace, 0)
	l.rename("dba", "admin")
	want("once renamed", owner, wide, skills.Full, 1)
	l.commit(gitops.Change{Remove: []skills.Unit{skills.ProfileUnit("admin")}})
	want("once retired", owner, wide, skills.ReadOnly, 0)
}

func TestAnOfferFollowsARenameUntilTheNameIsTaken(t *testing.T) {
	l, member := newTestLibrary(t), inPrivate(turn.Member)
	member.Conversation.MemberExperts = &turn.ExpertSet{Listed: []skills.Ref{l.put("dba", "").Ref}}
	want := func(name skills.Name, offered bool) {
		t.Helper()
		if got := must(Offered(l.ctx, l.Library, member, name.Local())); got != offered {
			t.Errorf("%s is offered: %t", name, got)
		}
	}
	l.put("other", "")
	want("dba", true)
	want("other", false)
	l.rename("dba", "admin")
	want("admin", true)
	l.put("dba", "")
	want("admin", false)
}
