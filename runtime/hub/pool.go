package hub

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"amux/runtime/task"
	"amux/runtime/turn"
)

// A Pool limits how many agents run for Sessions. An agent keeps running between its
// turns. When the Pool is full, the one that has been idle longest is stopped.
type Pool struct {
	size  int
	turns *semaphore.Weighted // first come, first served

	mu   sync.Mutex
	busy int
	idle map[turn.SessionID]*idleProcess
}

type idleProcess struct {
	agent    *task.Agent
	since    time.Time
	stopping bool
	stop     func() // returns once the process has ended, whoever began to end it
}

// NewPool returns a Pool with room for size agents.
func NewPool(size int) *Pool {
	return &Pool{size: size, turns: semaphore.NewWeighted(int64(size)), idle: map[turn.SessionID]*idleProcess{}}
}

// acquire returns the Session's agent, or nil after making room to start one. If every
// agent is in a turn, it calls waiting and waits. release must follow.
func (p *Pool) acquire(ctx context.Context, id turn.SessionID, waiting func()) (*task.Agent, error) {
	if !p.turns.TryAcquire(1) {
		waiting()
		if err := p.turns.Acquire(ctx, 1); err != nil {
			return nil, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		own := p.idle[id]
		switch {
		case own != nil && own.stopping:
			p.stopUnlocked(own)
		case own != nil:
			delete(p.idle, id)
			p.busy++
			return own.agent, nil
		case p.busy+len(p.idle) < p.size:
			p.busy++
			return nil, nil
		default:
			p.stopUnlocked(p.idlest(anySession))
		}
	}
}

// release marks the agent idle. The agent is nil if none was started.
func (p *Pool) release(id turn.SessionID, agent *task.Agent) {
	defer p.turns.Release(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy--
	if agent == nil {
		return
	}
	p.idle[id] = &idleProcess{agent: agent, since: time.Now(), stop: sync.OnceFunc(func() {
		_ = agent.Close() // how an idle process ends changes nothing
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.idle, id)
	})}
}

func anySession(turn.SessionID) bool { return true }

// idlest returns the agent of those Sessions that has been idle longest, if any is idle.
func (p *Pool) idlest(among func(turn.SessionID) bool) (idlest *idleProcess) {
	for id, i := range p.idle {
		if among(id) && (idlest == nil || i.since.Before(idlest.since)) {
			idlest = i
		}
	}
	return idlest
}

// stopUnlocked ends an idle agent. The caller holds p.mu, which is unlocked while the process ends.
func (p *Pool) stopUnlocked(i *idleProcess) {
	i.stopping = true
	p.mu.Unlock()
	defer p.mu.Lock()
	i.stop()
}

// stop ends the Session's agent, if it has an idle one.
func (p *Pool) stop(id turn.SessionID) {
	p.stopIdlest(func(other turn.SessionID) bool { return other == id })
}

// StopIdlest ends the agent of whichever of these Sessions has been idle longest,
// to make room where they run. It reports false if none of them is idle.
func (p *Pool) StopIdlest(sessions []string) bool {
	return p.stopIdlest(func(id turn.SessionID) bool { return slices.Contains(sessions, string(id)) })
}

// stopIdlest ends the idlest agent of those Sessions, and reports whether there was one.
func (p *Pool) stopIdlest(among func(turn.SessionID) bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := p.idlest(among)
	if i != nil {
		p.stopUnlocked(i)
	}
	return i != nil
}

// stopIdle ends every agent whose last turn was no later than cutoff.
func (p *Pool) stopIdle(cutoff time.Time) {
	var stops sync.WaitGroup
	defer stops.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, i := range p.idle {
		if !i.since.After(cutoff) {
			i.stopping = true
			stops.Go(i.stop)
		}
	}
}
