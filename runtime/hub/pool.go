package hub

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"amux/runtime/internal/launch"
	"amux/runtime/turn"
)

// A pool bounds the number of chat processes. A turn takes its Session's agent
// out, and gives it back to idle until it is needed or its room is.
type pool struct {
	size  int
	turns *semaphore.Weighted // first come, first served

	mu   sync.Mutex
	busy int
	idle map[turn.SessionID]*idler
}

type idler struct {
	agent   *launch.Agent
	since   time.Time
	leaving bool
	stop    func() // returns once the process has ended, whoever began to end it
}

func newPool(size int) *pool {
	return &pool{size: size, turns: semaphore.NewWeighted(int64(size)), idle: map[turn.SessionID]*idler{}}
}

// take returns the Session's agent, or nil with room to start one. If every
// agent is in a turn, it calls waiting and waits. give must follow.
func (p *pool) take(ctx context.Context, id turn.SessionID, waiting func()) (*launch.Agent, error) {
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
		case own != nil && own.leaving:
			p.dismiss(own)
		case own != nil:
			delete(p.idle, id)
			p.busy++
			return own.agent, nil
		case p.busy+len(p.idle) < p.size:
			p.busy++
			return nil, nil
		default:
			p.dismiss(p.idlest(everyone))
		}
	}
}

// give ends a turn that take began. The agent is nil if none was started.
func (p *pool) give(id turn.SessionID, agent *launch.Agent) {
	defer p.turns.Release(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy--
	if agent == nil {
		return
	}
	p.idle[id] = &idler{agent: agent, since: time.Now(), stop: sync.OnceFunc(func() {
		_ = agent.Close() // how an idle process ends changes nothing
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.idle, id)
	})}
}

func everyone(turn.SessionID) bool { return true }

// idlest returns the agent of those Sessions that has been idle longest, if any is idle.
func (p *pool) idlest(among func(turn.SessionID) bool) (idlest *idler) {
	for id, i := range p.idle {
		if among(id) && (idlest == nil || i.since.Before(idlest.since)) {
			idlest = i
		}
	}
	return idlest
}

// dismiss ends an idle agent. It is called with p.mu held, and lets go of it meanwhile.
func (p *pool) dismiss(i *idler) {
	i.leaving = true
	p.mu.Unlock()
	defer p.mu.Lock()
	i.stop()
}

// stop ends the Session's agent, if it has an idle one.
func (p *pool) stop(id turn.SessionID) {
	p.stopIdlest(func(other turn.SessionID) bool { return other == id })
}

// stopIdlest ends the idlest agent of those Sessions, and reports whether there was one.
func (p *pool) stopIdlest(among func(turn.SessionID) bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := p.idlest(among)
	if i != nil {
		p.dismiss(i)
	}
	return i != nil
}

// stopIdle ends every agent whose last turn was no later than cutoff.
func (p *pool) stopIdle(cutoff time.Time) {
	var stopping sync.WaitGroup
	defer stopping.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, i := range p.idle {
		if !i.since.After(cutoff) {
			i.leaving = true
			stopping.Go(i.stop)
		}
	}
}
