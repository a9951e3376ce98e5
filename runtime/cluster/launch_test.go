package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/skills"
)

func TestASpecArrivesWholeAndItsFilesTravelOnce(t *testing.T) {
	r := newRig(t)
	far := r.join("far")
	noise := make([]byte, 3<<20)
	rand.Read(noise)
	spec := session("far", "s")
	spec.Permission, spec.Workspace, spec.Instructions, spec.Resume = skills.Workspace, "/only/there", "Be brief.", "earlier"
	spec.Files = skills.Files{"技能/run.sh": {Data: []byte("#!/bin/sh\n"), Executable: true}, "noise": {Data: noise}}
	equal(t, r.start(spec).Setup.Cwd, "/there")
	first := r.network.Carried()
	r.start(spec)
	if again := r.network.Carried() - first; again > 1<<20 {
		t.Errorf("the second launch moved %d bytes", again)
	}
	spec.Placement.Worker = ""
	equal(t, reflect.DeepEqual(far.now().specs, []agent.Spec{spec, spec}), true)
}

func TestTheServerLearnsOfADroppedPicture(t *testing.T) {
	r := newRig(t)
	r.join("far")
	spec := task("far")
	equal(t, r.start(spec).DroppedPicture(t.Context()), false)
	spec.Instructions = "Drop pictures."
	equal(t, r.start(spec).DroppedPicture(t.Context()), true)
}

func TestTheServerLearnsWhyAnAgentFailed(t *testing.T) {
	r := newRig(t)
	far := r.join("far")
	spec := task("far")
	spec.Model = "no key is set"
	refused(t, failure(r.Launch(t.Context(), spec)), refusal.NoAgent, `on the worker "far": no key is set`)

	process := r.start(task("far"))
	agent := far.now().cats[0]
	must(io.WriteString(agent, "[1]\n"))
	_ = agent.CloseWithError(errors.New("exit status 3: 磁盘 100%"))
	last, err := io.ReadAll(process)
	equal(t, string(last), "[1]\n")
	refused(t, err, refusal.Failed, "exit status 3: 磁盘 100%")
}

func TestAStalledAgentHoldsUpNoOtherAndCanBeClosed(t *testing.T) {
	r := newRig(t)
	far := r.join("far")
	var flooding errgroup.Group
	var stalled []*agent.Process
	for range 5 {
		process := r.start(task("far"))
		stalled = append(stalled, process)
		flooding.Go(func() error {
			return failure(io.WriteString(process, strings.Repeat(`"`+strings.Repeat("x", 9999)+"\"\n", 1000)))
		})
	}
	r.until("every window is full", func() bool { return r.network.Carried() > 5*3*256<<10 })
	r.echoes(r.start(task("far")))
	for _, process := range stalled {
		equal(t, process.Close(), nil)
	}
	if flooding.Wait() == nil {
		t.Error("nothing pushed back on output that nobody read")
	}
	equal(t, far.now().running, 1)
}

func TestAWorkerTakesNoMoreAgentsThanItSaid(t *testing.T) {
	r := newRig(t, func(p *timeouts) { p.room = time.Second })
	far := r.join("far", func(o *WorkerOptions) { o.MaxAgents = 2 })
	r.start(task("far"))
	second := r.start(task("far"))
	refused(t, failure(r.Launch(t.Context(), session("far", "s"))), refusal.WorkerOffline, "all 2 of its agents")
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	equal(t, errors.Is(failure(r.Launch(brief, task("far"))), context.DeadlineExceeded), true)

	var waiting errgroup.Group
	for range 20 {
		waiting.Go(func() error {
			process, err := r.Launch(t.Context(), task("far"))
			if err != nil {
				return err
			}
			return process.Close()
		})
	}
	equal(t, second.Close(), nil)
	equal(t, waiting.Wait(), nil)
	equal(t, len(far.now().specs), 22)
	equal(t, far.now().most, 2)
}

func TestAnyIsTheLeastBusyWorkerThatHasTheAgent(t *testing.T) {
	r := newRig(t)
	place := func(want agent.Want) string {
		want.Worker = Any
		return must(r.Place(t.Context(), want)).Worker
	}
	refused(t, failure(r.Place(t.Context(), agent.Want{Worker: Any})), refusal.NotFound, "amux worker add")
	r.enrol("away")
	refused(t, failure(r.Place(t.Context(), agent.Want{Worker: Any})), refusal.WorkerOffline, "no worker is online")
	refused(t, failure(r.Place(t.Context(), agent.Want{Worker: "away"})), refusal.WorkerOffline, `"away" is offline`)
	refused(t, failure(r.Place(t.Context(), agent.Want{Worker: "typo"})), refusal.NotFound, `"typo"`)

	r.join("a", func(o *WorkerOptions) { o.Agents = []string{"dog"} })
	b := r.join("b")
	equal(t, place(agent.Want{})+place(agent.Want{})+place(agent.Want{}), "aba")
	r.start(task("a"))
	equal(t, place(agent.Want{})+place(agent.Want{}), "bb")
	equal(t, place(agent.Want{Agent: "dog"}), "a")
	refused(t, failure(r.Place(t.Context(), agent.Want{Worker: Any, Agent: "emu"})), refusal.NoAgent, `"emu"`)
	refused(t, failure(r.Place(t.Context(), agent.Want{Worker: "b", Agent: "dog"})), refusal.NoAgent, "only cat")

	// A Session stays where its conversation is, until that worker leaves.
	held := []*agent.Process{r.start(session("b", "s")), r.start(task("b"))}
	equal(t, place(agent.Want{})+place(agent.Want{Session: "s"}), "ab")
	b.drain()
	r.until("the Session moves", func() bool { return place(agent.Want{Session: "s"}) == "a" })
	for _, process := range held {
		r.echoes(process)
	}
}

func TestADrainingWorkerFinishesWhatItHasAndTakesNoMore(t *testing.T) {
	r := newRig(t)
	far := r.join("far")
	process := r.start(task("far"))
	far.drain()
	r.until("the server knows", func() bool { return failure(r.Place(t.Context(), agent.Want{Worker: "far"})) != nil })
	refused(t, failure(r.Launch(t.Context(), task("far"))), refusal.WorkerOffline, "shutting down")
	r.network.Cut()
	r.echoes(process)
	equal(t, process.Close(), nil)
	equal(t, far.ended(), nil)
	r.awaitListed("far", false)
}

func TestAWorkerForgetsASessionThatEndedWhileItWasAway(t *testing.T) {
	r := newRig(t)
	far := r.join("far")
	for _, id := range []string{"ended", "kept"} {
		equal(t, r.start(session("far", id)).Close(), nil)
	}
	far.drain()
	equal(t, far.ended(), nil)
	equal(t, r.process().Forget("ended"), nil)

	back := r.run(far.options)
	r.until("nothing is left to forget", func() bool { return len(must(r.Store.Stays().Ended(t.Context(), "far"))) == 0 })
	equal(t, slices.Equal(back.now().forgotten, []string{"ended"}), true)
}

func TestASecondProcessWorksLocallyAndBecomesTheServerWhenItCan(t *testing.T) {
	r := newRig(t, func(p *timeouts) { p.startup = time.Minute })
	r.join("far")
	second := r.process()
	equal(t, must(second.Place(t.Context(), agent.Want{})).Agent, "cat")
	refused(t, failure(second.Place(t.Context(), agent.Want{Worker: "far"})), refusal.WorkerOffline, "another amux process holds cluster.listen")
	equal(t, r.Close(), nil)
	equal(t, must(r.List(t.Context()))[0], Status{Name: "far"})
	equal(t, must(second.Place(t.Context(), agent.Want{Worker: "far"})).Worker, "far")
}
