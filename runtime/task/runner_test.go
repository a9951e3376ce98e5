package task

import (
	"context"
	"errors"
	"strings"
	"testing"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
)

func TestTheStatusesOfATask(t *testing.T) {
	f := newFixture(t)
	for prompt, want := range map[string]turn.Status{"Go.": turn.Succeeded, "be silent": turn.Failed, "crash": turn.Failed} {
		result := must(f.runner.Run(t.Context(), f.owner(), Request{Expert: reader, Prompt: prompt}))
		if result.Status != want || (want == turn.Succeeded) != (result.Reason == "" && *result.Output == "Done.") {
			t.Errorf("%q gives %+v", prompt, result)
		}
	}
	go func() {
		<-f.agents.hanging
		f.runner.Stop("")
	}()
	if result := must(f.runner.Run(t.Context(), f.owner(), Request{Expert: reader, Prompt: "hang"})); result.Status != turn.Cancelled {
		t.Errorf("a Task that was stopped gives %+v", result)
	}
	late := Request{Parameters: Parameters{Seconds: 0.001}, Expert: reader, Prompt: "hang"}
	if result := must(f.runner.Run(t.Context(), f.owner(), late)); result.Status != turn.TimedOut {
		t.Errorf("a Task that ran out of time gives %+v", result)
	}
	panicked := must(f.runner.Report(t.Context(), f.owner(), func(context.Context) Result { panic("/a/path") }))
	if panicked.Status != turn.Failed || strings.Contains(panicked.Reason, "/a/path") {
		t.Errorf("a Task that panicked gives %+v", panicked)
	}
}

// impatient returns the agent of an owner's Session, and a context in which its calls do not wait.
func (f *fixture) impatient() (context.Context, turn.Caller) {
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	caller := f.owner()
	caller.Agent = &turn.AgentInfo{}
	return ctx, caller
}

func TestOnlyWhoeverBeganATaskCanWaitForIt(t *testing.T) {
	f := newFixture(t)
	now, caller := f.impatient()
	release := make(chan struct{})
	began := must(f.runner.Report(now, caller, func(context.Context) Result { <-release; return Result{Status: turn.Succeeded} }))
	if began.Status != turn.Running || !f.runner.Busy("") {
		t.Errorf("a Task that has not ended gives %+v", began)
	}
	elsewhere, child := caller, caller
	elsewhere.Session, child.Agent = "other", &turn.AgentInfo{Task: "child"}
	for _, other := range []turn.Caller{f.member(), elsewhere, child} {
		if _, err := f.runner.Wait(t.Context(), other, began.ID); !refusal.Is(err, refusal.NotFound) {
			t.Errorf("%+v gets %v", other, err)
		}
	}
	close(release)
	for _, runner := range []*Runner{f.runner, NewRunner(f.runner.options)} { // the second has only the store
		if result := must(runner.Wait(t.Context(), caller, began.ID)); result.Status != turn.Succeeded || result.ID != began.ID {
			t.Errorf("once it has ended, it gives %+v", result)
		}
	}
}

func untilCancelled(ctx context.Context) Result {
	<-ctx.Done()
	return Result{Status: turn.Cancelled}
}

func TestATaskIsUnknownAfterARestartAndEndsWithAFailedTurn(t *testing.T) {
	f := newFixture(t)
	now, caller := f.impatient()
	id := must(f.runner.Report(now, caller, untilCancelled)).ID
	if result := must(NewRunner(f.runner.options).Wait(t.Context(), caller, id)); result.Status != turn.Unknown {
		t.Errorf("a process that is not running it gives %+v", result)
	}
	f.runner.EndTurn(t.Context(), caller.Turn, false)
	if result := must(f.runner.Wait(t.Context(), caller, id)); result.Status != turn.Cancelled || f.runner.Busy("") {
		t.Errorf("after its turn failed, it gives %+v", result)
	}
}

func TestASessionHasALimitOfUnfinishedTasks(t *testing.T) {
	f := newFixture(t)
	now, caller := f.impatient()
	for range maxUnfinished {
		must(f.runner.Report(now, caller, untilCancelled))
	}
	if _, err := f.runner.Report(now, caller, untilCancelled); !refusal.Is(err, refusal.TooLarge) {
		t.Errorf("one more gives %v", err)
	}
	caller.Session = "other"
	must(f.runner.Report(now, caller, untilCancelled))
	if stopped := f.runner.Stop(""); stopped != maxUnfinished || !f.runner.Busy("other") {
		t.Errorf("it stopped %d Tasks", stopped)
	}
}

// A faultySource fails with an error that quotes a path of the host.
type faultySource struct{}

func (faultySource) Read(context.Context, []string, experts.Revisions) (experts.Reading, error) {
	return experts.Reading{}, errors.New("open /a/path")
}

func (faultySource) Revise(context.Context, string, gitops.Revision) (Outcome, error) {
	return Outcome{}, errors.New("open /a/path")
}

func TestAnAssignmentServesOnlyItsChildAndHidesFaults(t *testing.T) {
	ctx, runner := t.Context(), NewRunner(Options{})
	life, endTurn := context.WithCancel(ctx)
	defer endTurn()
	a := runner.NewAssignment(turn.Caller{Sender: turn.Sender{Role: turn.Owner}, Life: life}, faultySource{})
	a.CheckPath = func(string) error { return refusal.New(refusal.ForbiddenPath, "Not there.") }
	has := func(id turn.TaskID) bool {
		found, _ := runner.Assignment(turn.Caller{Life: ctx, Agent: &turn.AgentInfo{Task: id}})
		return found == a
	}
	takeBack := a.GiveTo("child")
	if !has("child") || has("other") || has("") {
		t.Error("it is not the child's alone")
	}
	refused := func(err error, want refusal.Code) {
		t.Helper()
		if !refusal.Is(err, want) || strings.Contains(err.Error(), "/a/path") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	both := func(handle string, want refusal.Code) {
		t.Helper()
		_, err := a.Read(ctx, handle, nil, experts.Revisions{})
		refused(err, want)
		_, err = a.Revise(ctx, handle, "patch", "")
		refused(err, want)
	}
	both("another", refusal.NotFound)
	both(a.Handle, refusal.Failed)
	_, err := a.Read(ctx, a.Handle, []string{"file"}, experts.Revisions{})
	refused(err, refusal.ForbiddenPath)
	endTurn()
	both(a.Handle, refusal.NotAuthorized)
	if takeBack(); has("child") {
		t.Error("the child still has it")
	}
}
