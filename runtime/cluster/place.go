package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/state"
)

// find returns the link that want should run on. If the server has only just started, which is
// always so for `amux run`, find waits for workers to connect.
func (b *broker) find(ctx context.Context, want agent.Want) (*link, error) {
	for {
		startingUp := time.Since(b.since) < b.timeouts.startup
		l, err := b.choose(ctx, want, startingUp)
		if !startingUp || !refusal.Is(err, refusal.WorkerOffline) {
			return l, err
		}
		if !pause(ctx, 20*time.Millisecond, nil) {
			return nil, context.Cause(ctx)
		}
	}
}

func (b *broker) choose(ctx context.Context, want agent.Want, startingUp bool) (*link, error) {
	workers, err := b.Store.Workers().All(ctx)
	if err != nil {
		return nil, err
	}
	if want.Worker != Any {
		return b.named(workers, want.Worker, want.Agent)
	}
	holder, err := b.Store.Stays().LastWorker(ctx, want.Session)
	if err != nil {
		return nil, err
	}
	// Prefer the worker that last ran the Session, because it has the agent's conversation.
	if l, err := b.named(workers, holder, want.Agent); err == nil || startingUp && refusal.Is(err, refusal.WorkerOffline) {
		return l, err
	}
	if len(workers) == 0 {
		return nil, refusal.New(refusal.NotFound,
			"there are no workers; enrol one with `amux worker add`, or leave the worker out to run on this machine")
	}
	var able []*link
	reason := refusal.New(refusal.WorkerOffline, "no worker is online; start `amux worker run` on one, and try again")
	for _, w := range workers {
		if l, err := b.named(workers, w.Name, want.Agent); err == nil {
			able = append(able, l)
		} else if refusal.Is(err, refusal.NoAgent) && !startingUp {
			reason = refusal.New(refusal.NoAgent, "no worker that is online has %s; add it under agents in a worker's config.yaml",
				describe(want.Agent))
		}
	}
	if len(able) == 0 {
		return nil, reason
	}
	return b.leastBusy(able), nil
}

func (b *broker) named(workers []state.Worker, name, agent string) (*link, error) {
	at := slices.IndexFunc(workers, func(w state.Worker) bool { return w.Name == name })
	if at < 0 {
		return nil, noSuchWorker(name)
	}
	l := b.linkOf(workers[at])
	if l == nil {
		return nil, offline(name)
	}
	if l.load().draining {
		return nil, shuttingDown(name)
	}
	if _, ok := l.agents[agent]; !ok {
		has := slices.DeleteFunc(slices.Sorted(maps.Keys(l.agents)), func(name string) bool { return name == "" })
		return nil, refusal.New(refusal.NoAgent,
			"the worker %q does not have %s, only %s; add it under agents in that worker's config.yaml",
			name, describe(agent), strings.Join(has, ", "))
	}
	return l, nil
}

// linkOf returns nil unless the worker is online.
func (b *broker) linkOf(w state.Worker) *link {
	b.mu.Lock()
	a := b.accounts[w.Digest]
	b.mu.Unlock()
	if a == nil {
		return nil
	}
	if l := a.link.Load(); l != nil && l.load().online {
		return l
	}
	return nil
}

// leastBusy returns the link with the smallest share of its slots in use. A worker with no
// connection may be dead, so it comes last. Ties go to the one picked least recently.
func (b *broker) leastBusy(links []*link) *link {
	away, busy := map[*link]int{}, map[*link]float64{}
	for _, l := range links {
		busy[l] = float64(l.load().launches) / float64(l.capacity)
		if !l.connected() {
			away[l] = 1
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	best := slices.MinFunc(links, func(x, y *link) int {
		return cmp.Or(away[x]-away[y], cmp.Compare(busy[x], busy[y]), x.picked-y.picked)
	})
	b.picks++
	best.picked = b.picks
	return best
}

func describe(agent string) string {
	if agent == "" {
		return "a default agent that works"
	}
	return `the agent "` + agent + `"`
}

func offline(worker string) error {
	return refusal.New(refusal.WorkerOffline, "the worker %q is offline; start `amux worker run` on it, or use another", worker)
}

func shuttingDown(worker string) error {
	return refusal.New(refusal.WorkerOffline,
		"the worker %q is shutting down and takes no new work; try again once it is back, or use another", worker)
}
