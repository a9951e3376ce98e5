package task

import (
	"testing"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/turn"
	"amux/skills"
)

func TestALaunchGetsNoMoreThanItsCallerHas(t *testing.T) {
	f := newFixture(t)
	private, suggested := f.owner(), f.owner()
	private.Conversation.Private, suggested.MembersText = true, true
	for name, c := range map[string]struct {
		caller     turn.Caller
		expert     skills.Ref
		asked      *skills.Permission
		unconfined bool
		refused    bool
		want       skills.Permission
	}{
		"an owner":                        {caller: f.owner(), expert: admin, want: skills.Full},
		"an owner who asks for less":      {caller: f.owner(), expert: admin, asked: new(skills.ReadOnly), want: skills.ReadOnly},
		"more than the Profile has":       {caller: f.owner(), expert: reader, asked: new(skills.Full), refused: true},
		"a member":                        {caller: f.member(), expert: admin, want: skills.ReadOnly},
		"a member who asks for more":      {caller: f.member(), expert: admin, asked: new(skills.Full), refused: true},
		"a member's text":                 {caller: suggested, expert: admin, want: skills.ReadOnly},
		"an owner on an unconfined agent": {caller: f.owner(), expert: reader, unconfined: true, want: skills.Full},
		"a member on an unconfined agent": {caller: f.member(), expert: reader, unconfined: true, refused: true},
		"a label in a group":              {caller: f.owner(), expert: secret, refused: true},
		"a label in private":              {caller: private, expert: secret, want: skills.ReadOnly},
	} {
		f.agents.unconfined = c.unconfined
		resolved, err := f.starter.Resolve(t.Context(), c.caller, f.expert(c.expert), Preferences{Permission: c.asked})
		if c.refused != refusal.Is(err, refusal.NotAuthorized) || !c.refused && (err != nil || resolved.Effective() != c.want) {
			t.Errorf("%s: got %s, %v", name, resolved.Effective(), err)
		}
	}
}

func TestACredentialHasAuthorityOnlyDuringATurn(t *testing.T) {
	f := newFixture(t)
	process := must(f.starter.Start(t.Context(), f.job(f.owner(), reader, 0).Launch))
	authority := func() error { return must(f.starter.Authenticate(process.token)).Authorize() }
	if process.ReachedTools() || authority() == nil || !process.ReachedTools() {
		t.Error("before its turn, a credential has authority or its use is not recorded")
	}
	during := errStopped
	must(process.Ask(t.Context(), f.owner(), agent.Prompt{Text: "Go."}, func(agent.Update) { during = authority() }))
	if after := authority(); during != nil || after == nil {
		t.Errorf("during its turn: %v; after it: %v", during, after)
	}
	_ = process.Close()
	for _, token := range []string{process.token, "", "unknown"} {
		if _, err := f.starter.Authenticate(token); !refusal.Is(err, refusal.NotAuthorized) {
			t.Errorf("the token %q gives %v", token, err)
		}
	}
}

func TestRevokedRightsLeaveARunningAgent(t *testing.T) {
	f := newFixture(t)
	process := must(f.starter.Start(t.Context(), f.job(f.owner(), admin, 0).Launch))
	defer process.Close()
	ended := make(chan error, 1)
	go func() {
		_, err := process.Ask(t.Context(), f.owner(), agent.Prompt{Text: "hang"}, func(agent.Update) {})
		ended <- err
	}()
	<-f.agents.hanging
	delegates := func() int { return len(must(f.starter.Authenticate(process.token)).Agent.Delegates) }
	before := delegates()
	f.install("permission: full")
	f.starter.StopOverreach()
	if after := delegates(); before != 1 || after != 0 {
		t.Errorf("it had %d delegates, and has %d once they are revoked", before, after)
	}
	f.install("permission: read-only")
	f.starter.StopOverreach()
	if err := <-ended; !refusal.Is(err, refusal.NotAuthorized) {
		t.Errorf("with its permission lowered, the turn ended with %v", err)
	}
}

func TestDelegationEndsAtMaxDepth(t *testing.T) {
	f := newFixture(t)
	caller := f.owner()
	for depth := 1; depth <= MaxDepth; depth++ {
		caller.Agent = f.job(caller, admin, 0).Asking("Go.").info()
		if _, err := f.runner.Run(t.Context(), caller, Request{Expert: admin, Prompt: "Go."}); !refusal.Is(err, refusal.NotAuthorized) {
			t.Errorf("at depth %d, running an expert that is no delegate gives %v", depth, err)
		}
		result, err := f.runner.Run(t.Context(), caller, Request{Expert: reader, Prompt: "Go."})
		if caller.Agent.Depth != depth || (result.Status == turn.Succeeded) != (depth < MaxDepth) {
			t.Errorf("at depth %d, running a delegate gives %+v, %v", depth, result, err)
		}
	}
}
