package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/cluster/internal/snapshot"
	"amux/runtime/cluster/internal/tunnel"
	"amux/runtime/state"
	"amux/skills"
)

// A launch is the server's record of one agent process on a worker. The process lives as long
// as one HTTP request in the tunnel: the request's body is its stdin, and the response's is
// its stdout.
type launch struct {
	link    *link
	id      string
	session string // empty for a Task
	tools   *agent.Tools
	files   atomic.Pointer[skills.Files] // until it has started

	stdin    *io.PipeWriter
	stdout   io.Reader
	response *http.Response
	abort    context.CancelFunc
	closed   atomic.Bool
	once     sync.Once
}

func (l *link) launch(ctx context.Context, spec agent.Spec) (*agent.Process, error) {
	files := spec.Files
	hash, err := snapshot.Sum(files)
	if err != nil {
		return nil, err
	}
	spec.Files = nil
	head, err := json.Marshal(launchRequest{Spec: spec, Snapshot: hash})
	if err != nil {
		return nil, err
	}
	p := &launch{link: l, id: rand.Text(), tools: spec.Tools}
	p.files.Store(&files)
	defer p.files.Store(nil)
	if !spec.Task {
		p.session = spec.Session
	}
	if err := l.reserve(ctx, p); err != nil {
		return nil, err
	}
	setup, err := p.start(ctx, head)
	if err != nil {
		_ = p.Close()
		return nil, err
	}
	return &agent.Process{
		ReadWriteCloser: p, Setup: setup, RunScript: p.runScript, Written: p.written, DroppedPicture: p.droppedPicture,
		Files: workerFiles{p},
	}, nil
}

// reserve records a launch and waits for a slot. A Task waits until ctx ends, and a Session
// only briefly.
func (l *link) reserve(ctx context.Context, p *launch) (err error) {
	l.mu.Lock()
	if l.draining {
		l.mu.Unlock()
		return shuttingDown(l.worker)
	}
	l.launches[p.id] = p
	l.mu.Unlock()
	notify(l.needRoom)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.life, func() { cancel(offline(l.worker)) })()
	if p.session != "" {
		full := refusal.New(refusal.WorkerOffline,
			"the worker %q is busy with all %d of its agents; try again when one has finished, or raise its max_agents",
			l.worker, l.capacity)
		defer time.AfterFunc(l.broker.timeouts.room, func() { cancel(full) }).Stop()
	}
	if l.slots.Acquire(ctx, 1) != nil {
		l.remove(p)
		return context.Cause(ctx)
	}
	if l.life.Err() != nil {
		err = offline(l.worker)
	} else if p.session != "" {
		err = l.broker.Store.Stays().Begin(context.WithoutCancel(ctx), state.Stay{Session: p.session, Worker: l.worker})
	}
	if err != nil {
		l.release(p)
	}
	return err
}

func (l *link) remove(p *launch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.launches, p.id)
}

func (l *link) release(p *launch) {
	l.remove(p)
	l.slots.Release(1)
}

func (p *launch) start(ctx context.Context, head []byte) (agent.Setup, error) {
	var life context.Context
	life, p.abort = context.WithCancel(p.link.life)
	input, stdin := io.Pipe()
	p.stdin = stdin
	// The transport ignores its context while it waits for more of the request's body, so close
	// that too.
	context.AfterFunc(life, func() { _ = stdin.CloseWithError(context.Canceled) })
	disarm := context.AfterFunc(ctx, p.abort)

	var reply launchReply
	body := struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(head), input), input}
	request, err := http.NewRequestWithContext(life, http.MethodPost, tunnel.URL(launchPath+p.id), body)
	if err == nil {
		p.response, err = p.link.tunnel.RoundTrip(request)
	}
	if err == nil {
		p.stdout, err = readHead(p.response.Body, &reply)
	}
	switch {
	case !disarm():
		return reply.Setup, context.Cause(ctx)
	case err != nil:
		return reply.Setup, p.lost(err)
	case reply.Refusal != nil:
		return reply.Setup, p.refused(reply.Refusal)
	}
	return reply.Setup, nil
}

func (p *launch) refused(why *refusal.Error) error {
	return refusal.New(why.Code, "on the worker %q: %s", p.link.worker, why.Message)
}

func (p *launch) lost(err error) error {
	if p.link.broker.life.Err() != nil {
		err = errors.New("the server is stopping")
	} else if cause := context.Cause(p.link.life); cause != nil {
		err = cause
	}
	return refusal.New(refusal.WorkerLost,
		"the worker %q was lost (%v), so what its agent did is unknown and nothing was run again; check on it before you retry",
		p.link.worker, err)
}

// Read returns the agent's output. At the end, the error is the worker's reason for the exit,
// or a refusal.WorkerLost if no reason arrived.
func (p *launch) Read(data []byte) (int, error) {
	n, err := p.stdout.Read(data)
	if err == nil {
		return n, nil
	}
	if errors.Is(err, io.EOF) {
		if why, _ := url.QueryUnescape(p.response.Trailer.Get(exitTrailer)); why != "" {
			return n, errors.New(why)
		}
	}
	if p.closed.Load() {
		return n, errors.New("amux ended it")
	}
	return n, p.lost(err)
}

// Write does not report that the agent has exited. Read does, because only Read gets the
// reason.
func (p *launch) Write(data []byte) (int, error) {
	if n, err := p.stdin.Write(data); err != nil && p.closed.Load() {
		return n, err
	}
	return len(data), nil
}

// Close stops the agent and waits a short time for the worker to clean up. The slot stays
// taken until the worker confirms that it has, or is lost.
func (p *launch) Close() error {
	p.once.Do(func() {
		p.closed.Store(true)
		p.abort()
		done := make(chan struct{})
		go func() { // ends with the link at the latest
			defer close(done)
			if p.response != nil {
				_ = p.response.Body.Close()
			}
			_ = p.link.delete(launchPath + p.id)
			p.link.release(p)
		}()
		pause(context.Background(), p.link.broker.timeouts.answer, done)
	})
	return nil
}
