package cluster

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/cluster/internal/snapshot"
	"amux/runtime/cluster/internal/tunnel"
)

// A link is the server's record of one worker process, from its greeting until it is lost. It
// survives reconnections. Every launch belongs to one link and ends with it, and an ended link
// is never resumed, so no launch can start twice.
type link struct {
	*account
	id, worker string
	agents     map[string]agent.Placement
	capacity   int
	slots      *semaphore.Weighted // first come, first served
	tunnel     *tunnel.Tunnel
	tools      *http.Transport
	needRoom   chan struct{} // wakes makeRoom
	log        zerolog.Logger

	life      context.Context
	end       context.CancelCauseFunc // the cause completes "the worker was lost: "
	lostTimer *time.Timer

	picked int // when it was last chosen for Any; guarded by the broker

	mu       sync.Mutex
	greeted  bool // its first heartbeat has come
	draining bool
	launches map[string]*launch // including those that wait for a slot
}

func (a *account) openLink(hello greeting) (_ *link, err error) {
	b := a.broker
	l := &link{
		account: a, id: rand.Text(), worker: a.worker.Name, agents: hello.Agents, capacity: max(1, hello.MaxAgents),
		tools: &http.Transport{}, needRoom: make(chan struct{}, 1), launches: map[string]*launch{},
		log: b.Log.With().Str("worker", a.worker.Name).Logger(),
	}
	l.slots = semaphore.NewWeighted(int64(l.capacity))
	if l.tunnel, err = tunnel.Open(l.id, tunnel.Server, l.routes()); err != nil {
		return nil, err
	}
	l.life, l.end = context.WithCancelCause(b.life)
	l.lostTimer = b.timeouts.afterFunc(b.timeouts.lost, func() {
		l.end(fmt.Errorf("nothing was heard of it for %v", b.timeouts.lost))
	})
	return l, nil
}

var errDrained = errors.New("it has shut down")

// run returns when the link has ended.
func (l *link) run() {
	var background sync.WaitGroup
	background.Go(l.makeRoom)
	background.Go(l.forgetEnded)
	for l.life.Err() == nil {
		if err := l.tunnel.Carry(l.life, l.js); errors.Is(err, tunnel.ErrBroken) {
			l.end(err)
		}
		pause(l.life, l.broker.timeouts.beat, nil)
	}
	if cause := context.Cause(l.life); l.broker.life.Err() == nil && !errors.Is(cause, errDrained) {
		l.log.Warn().AnErr("reason", cause).Msg("a worker was lost")
	}
	notify(l.broker.changed)
	l.lostTimer.Stop()
	l.tunnel.Close()
	l.tools.CloseIdleConnections()
	background.Wait()
}

// recordHeartbeat records a heartbeat, and reports whether the link is still alive.
func (l *link) recordHeartbeat(beat heartbeat) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.greeted {
		l.log.Info().Msg("a worker has joined")
		notify(l.broker.changed)
	}
	l.greeted, l.draining = true, beat.Draining
	if l.draining && len(l.launches) == 0 {
		l.end(errDrained)
	} else if l.draining {
		notify(l.needRoom)
	}
	l.lostTimer.Reset(l.broker.timeouts.lost)
	return l.life.Err() == nil
}

// A load is a snapshot of a link's state.
type load struct {
	online, draining bool
	launches         int
	sessions         []string
}

func (l *link) load() load {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := load{online: l.greeted && l.life.Err() == nil, draining: l.draining, launches: len(l.launches)}
	for _, launch := range l.launches {
		if launch.session != "" {
			now.sessions = append(now.sessions, launch.session)
		}
	}
	return now
}

// connected reports whether the worker has a connection just now.
func (l *link) connected() bool { return l.space.SubscriptionInterest(pingPrefix + l.id) }

func (l *link) answersPing() bool {
	// Half the time, because another process is waiting to join as this worker.
	ctx, cancel := context.WithTimeout(l.life, l.broker.timeouts.answer/2)
	defer cancel()
	_, err := l.conn.RequestWithContext(ctx, pingPrefix+l.id, nil)
	return err == nil
}

// makeRoom stops the agents of idle Sessions while launches are waiting for a slot, or while
// the worker is draining.
func (l *link) makeRoom() {
	for pause(l.life, l.broker.timeouts.beat, l.needRoom) {
		now := l.load()
		if (now.draining || now.launches > l.capacity) && len(now.sessions) > 0 && l.broker.StopIdlest(now.sessions) {
			notify(l.needRoom)
		}
	}
}

// forgetEnded tells the worker to remove the Sessions that have ended. It polls the store,
// since any process may end a Session.
func (l *link) forgetEnded() {
	store := l.broker.Store
	for pause(l.life, l.broker.timeouts.beat, nil) {
		stays, err := store.Stays().Ended(l.life, l.worker)
		for _, stay := range stays {
			if l.delete(sessionPath+url.PathEscape(stay.Session)) == nil {
				err = errors.Join(err, store.Stays().Delete(l.life, stay))
			}
		}
		if err != nil && l.life.Err() == nil {
			l.log.Warn().Err(err).Msg("could not have a worker forget finished Sessions")
		}
	}
}

// delete sends a DELETE request, and waits until the worker answers or is lost.
func (l *link) delete(path string) error {
	request, err := http.NewRequestWithContext(l.life, http.MethodDelete, tunnel.URL(path), nil)
	if err != nil {
		return err
	}
	response, err := l.tunnel.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// routes returns the handler for the worker's requests. Each request must name a launch of
// this link.
func (l *link) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+snapshotPath+"{launch}", l.serveSnapshot)
	routes.HandleFunc(toolsPath+"{launch}", l.serveTools)
	return routes
}

func (l *link) launchOf(request *http.Request) *launch {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.launches[request.PathValue("launch")]
}

func (l *link) serveSnapshot(w http.ResponseWriter, request *http.Request) {
	if p := l.launchOf(request); p != nil {
		if files := p.files.Load(); files != nil {
			_ = snapshot.Write(w, *files) // the worker verifies what it gets
			return
		}
	}
	http.NotFound(w, request)
}

// serveTools forwards a tool call if it carries this launch's own credential. The tool server
// decides what that credential may do.
func (l *link) serveTools(w http.ResponseWriter, request *http.Request) {
	p, presented := l.launchOf(request), request.Header.Get("Authorization")
	if p == nil || p.tools == nil || subtle.ConstantTimeCompare([]byte(presented), []byte("Bearer "+p.tools.Token)) != 1 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		_ = json.NewEncoder(w).Encode(map[string]*refusal.Error{
			"error": refusal.New(refusal.NotAuthorized, "This credential is unknown, or its agent has been stopped."),
		})
		return
	}
	forward(w, request, l.tools, p.tools.URL)
}

// forward relays a request to exactly one address, whatever path it asked for.
func forward(w http.ResponseWriter, request *http.Request, via http.RoundTripper, address string) {
	target, err := url.Parse(address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	proxy := httputil.ReverseProxy{
		Transport: via,
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL, r.Out.Host = target, "" },
		ErrorLog:  log.New(io.Discard, "", 0), // the caller gets the failure
	}
	proxy.ServeHTTP(w, request)
}
