package cluster

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"amux/gitops/refusal"
	"amux/runtime/agent"
)

// count sends numbered lines through an agent for as long as more says, and wants each back, once and in order.
func count(process *agent.Process, more func() bool) error {
	line := func(n int) string { return fmt.Sprintf("[%d,%q]\n", n, strings.Repeat("x", n*n%5000)) }
	var sending errgroup.Group
	sending.Go(func() error {
		n := 0
		for ; more(); n++ {
			if _, err := io.WriteString(process, line(n)); err != nil {
				return err
			}
		}
		return failure(fmt.Fprintln(process, n))
	})
	lines := bufio.NewReader(process)
	for n := 0; ; n++ {
		switch got, err := lines.ReadString('\n'); got {
		case fmt.Sprintln(n):
			return sending.Wait()
		case line(n):
		default:
			return fmt.Errorf("line %d is %.30q: %w", n, got, err)
		}
	}
}

func TestCutsLoseRepeatAndReorderNothing(t *testing.T) {
	r := newRig(t)
	far := r.join("far")
	var cuts, launches atomic.Int64
	more := func() bool { return cuts.Load() < 30 }
	var talking errgroup.Group
	for range 2 {
		process := r.start(task("far"))
		talking.Go(func() error { return count(process, more) })
	}
	talking.Go(func() error {
		for ; more(); launches.Add(1) {
			process, err := r.Launch(t.Context(), task("far"))
			if err != nil {
				return err
			}
			_ = process.Close()
		}
		return nil
	})
	for ; more(); cuts.Add(1) {
		// From the middle of a handshake to well into the traffic.
		next := r.network.Carried() + 1<<(10+cuts.Load()%11)
		r.until("more has been carried", func() bool { return r.network.Carried() > next })
		r.network.Cut()
	}
	equal(t, talking.Wait(), nil)
	equal(t, len(far.now().specs), 2+int(launches.Load()))
}

// A slow machine may miss this short timeout too, which only costs it one more reconnection.
func TestAConnectionThatFallsSilentIsReplaced(t *testing.T) {
	r := newRig(t, func(p *timeouts) { p.answer = 2 * time.Second })
	r.join("far")
	process := r.start(task("far"))
	r.network.Mute()
	r.echoes(process)
}

func TestALongBreakLosesTheWorkerAndRunsNothingAgain(t *testing.T) {
	var giveUps sync.Map // what each end does when its time is up
	r := newRig(t, func(p *timeouts) {
		p.afterFunc = func(lost time.Duration, giveUp func()) *time.Timer {
			giveUps.Store(&giveUp, nil)
			return time.AfterFunc(lost, giveUp)
		}
	})
	far := r.join("far", func(o *WorkerOptions) { o.MaxAgents = 2 })
	process := r.start(task("far"))
	r.network.SetDown(true)
	link := must(r.find(t.Context(), agent.Want{Worker: "far"}))
	sent, waiting := make(chan error, 1), make(chan error, 1)
	go func() { sent <- failure(r.Launch(t.Context(), session("far", "s"))) }()
	r.until("one is sent", func() bool { return must(r.Store.Stays().LastWorker(t.Context(), "s")) == "far" })
	go func() { waiting <- failure(r.Launch(t.Context(), task("far"))) }()
	r.until("another waits for a slot", func() bool { return link.load().launches == 3 })
	for giveUp := range giveUps.Range {
		(*giveUp.(*func()))()
	}
	refused(t, failure(io.ReadAll(process)), refusal.WorkerLost, "nothing was heard")
	refused(t, <-sent, refusal.WorkerLost, "nothing was heard")
	refused(t, <-waiting, refusal.WorkerOffline, "offline")
	r.awaitListed("far", false)
	r.until("the worker has ended its agent", func() bool { return far.now().running == 0 })

	r.network.SetDown(false)
	r.awaitListed("far", true)
	r.echoes(r.start(task("far")))
	equal(t, len(far.now().specs), 2)
}

func TestAServerRestartEndsTheAgentsAndKeepsTheWorkers(t *testing.T) {
	r := newRig(t, func(p *timeouts) { p.startup = time.Minute })
	far := r.join("far")
	process := r.start(task("far"))
	equal(t, r.Close(), nil)
	refused(t, failure(io.ReadAll(process)), refusal.WorkerLost, "the server is stopping")
	r.Launcher = r.process()
	r.echoes(r.start(task("far")))
	equal(t, len(far.now().specs), 2)
	equal(t, far.now().most, 1)
}

func TestRevokingEndsAWorkerAndItsAgents(t *testing.T) {
	r := newRig(t)
	far := r.join("far")
	r.join("near")
	lost, kept := r.start(task("far")), r.start(task("near"))
	equal(t, r.Revoke(t.Context(), "far"), nil)
	refused(t, failure(r.Launch(t.Context(), task("far"))), refusal.NotFound, `"far"`)
	refused(t, failure(io.ReadAll(lost)), refusal.WorkerLost, "revoked")
	refused(t, far.ended(), refusal.NotAuthorized, "revoked")
	equal(t, far.now().running, 0)
	r.echoes(kept)

	// The name can be given out again, and the old token stays useless.
	r.join("far")
	refused(t, r.run(far.options).ended(), refusal.NotAuthorized, "revoked")
	r.echoes(r.start(task("far")))
}

func TestJoiningIsRefusedToATwinAndToAnotherVersion(t *testing.T) {
	r := newRig(t)
	far := r.join("far")
	process := r.start(task("far"))
	refused(t, r.run(far.options).ended(), refusal.AlreadyExists, "already online")
	newer := far.options
	newer.Version = "v2"
	refused(t, r.run(newer).ended(), refusal.Incompatible, "amux v2 (protocol 1) and its server amux v1")
	r.echoes(process)
}
