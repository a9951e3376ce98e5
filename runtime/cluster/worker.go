package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/cluster/internal/tunnel"
)

// WorkerOptions configure a worker.
type WorkerOptions struct {
	Token     string
	Home      string
	Local     Machine
	Agents    []string // those to offer besides Local's default
	MaxAgents int
	Version   string
	Log       zerolog.Logger
}

// Work runs agents for the server that the token names, and reconnects whenever that server is
// unreachable. When ctx ends it drains: it takes no more launches, and returns once the
// running ones are over. It fails only if the server refuses it.
func Work(ctx context.Context, options WorkerOptions) error {
	return work(ctx, options, defaultTimeouts)
}

type worker struct {
	WorkerOptions
	timeouts timeouts
	token    token
	hello    greeting
	retry    *backoff.ExponentialBackOff
	away     bool // the log has said that the server cannot be reached
}

func work(ctx context.Context, options WorkerOptions, timeouts timeouts) (err error) {
	w := &worker{WorkerOptions: options, timeouts: timeouts}
	w.retry = &backoff.ExponentialBackOff{
		InitialInterval: timeouts.beat / 50, MaxInterval: timeouts.beat * 2 / 3, Multiplier: 2, RandomizationFactor: 0.5,
	}
	if w.token, err = parseToken(options.Token); err != nil {
		return err
	}
	if w.hello, err = w.greeting(ctx); err != nil {
		return err
	}
	for ctx.Err() == nil {
		link, err := w.join(ctx)
		if err == nil {
			err = w.serve(ctx, link)
		}
		if refused, ok := errors.AsType[*refusal.Error](err); ok {
			return refused
		}
		w.backOff(ctx, err)
	}
	return nil
}

// greeting offers the agents that can run here. There must be one.
func (w *worker) greeting(ctx context.Context) (greeting, error) {
	hello := greeting{Protocol: protocol, Version: w.Version, MaxAgents: w.MaxAgents, Agents: map[string]agent.Placement{}}
	var faults []error
	for _, name := range append([]string{""}, w.Agents...) {
		if placement, err := w.Local.Place(ctx, agent.Want{Agent: name}); err != nil {
			faults = append(faults, err)
		} else {
			hello.Agents[name], hello.Agents[placement.Agent] = placement, placement
		}
	}
	if len(hello.Agents) == 0 {
		return hello, faults[0]
	}
	for _, err := range faults {
		w.Log.Warn().Err(err).Msg("an agent is not offered to the server")
	}
	return hello, nil
}

// backOff waits before the next attempt to reach the server.
func (w *worker) backOff(ctx context.Context, failure error) {
	if failure != nil && !w.away && ctx.Err() == nil {
		w.away = true
		w.Log.Warn().Err(failure).Str("server", w.token.Address).Msg("cannot reach the server, and will keep trying")
	}
	pause(ctx, w.retry.NextBackOff(), nil)
}

// dial connects once. It returns a refusal if retrying cannot help.
func (w *worker) dial(options ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect("tls://"+w.token.Address, append(options,
		nats.Secure(w.token.clientTLS()), nats.UserInfo(w.token.Name, w.token.Secret), nats.CustomInboxPrefix(workerInbox),
		nats.NoReconnect(), nats.Timeout(w.timeouts.answer), nats.FlusherTimeout(w.timeouts.answer), logErrors(w.Log))...)
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return nil, refusal.New(refusal.NotAuthorized,
			"the server at %s does not accept the join token of %q, which was probably revoked; get a new one there with `amux worker add`",
			w.token.Address, w.token.Name)
	case errors.Is(err, errWrongServer):
		return nil, refusal.New(refusal.NotAuthorized,
			"the server at %s is not this worker's server: %v; get a token from that server with `amux worker add`",
			w.token.Address, errWrongServer)
	}
	return conn, err
}

// logErrors shows why the broker denied something, which otherwise looks like a timeout.
func logErrors(log zerolog.Logger) nats.Option {
	return nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			log.Warn().Err(err).Send()
		} else {
			log.Debug().Err(err).Send() // whoever was using the connection reports it
		}
	})
}

// ask returns the link that the server names, or errLinkEnded.
func (w *worker) ask(ctx context.Context, conn *nats.Conn, subject string, question any) (string, error) {
	data, err := json.Marshal(question)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, w.timeouts.answer)
	defer cancel()
	message, err := conn.RequestWithContext(ctx, subject, data)
	if err != nil {
		return "", err
	}
	var reply answer
	switch err := json.Unmarshal(message.Data, &reply); {
	case err != nil:
		return "", err
	case reply.Refusal != nil:
		return "", reply.Refusal
	case reply.Link == "":
		return "", errLinkEnded
	}
	return reply.Link, nil
}

func (w *worker) join(ctx context.Context) (link string, err error) {
	conn, err := w.dial()
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return w.ask(ctx, conn, joinSubject, w.hello)
}

// serve keeps a link alive across reconnections. When the link ends, serve ends its agents,
// because the server has given up on them or soon will.
func (w *worker) serve(drain context.Context, link string) error {
	h, err := openHost(w.WorkerOptions, link)
	if err != nil {
		return refusal.From(fmt.Errorf("relay the server's tools on loopback: %w", err))
	}
	defer h.close()
	life, end := context.WithCancel(context.WithoutCancel(drain))
	defer end()
	lostTimer := w.timeouts.afterFunc(w.timeouts.lost, end)
	defer lostTimer.Stop()
	defer context.AfterFunc(drain, func() { w.Log.Info().Msg("draining; signal again to end the agents now") })()

	announce := true
	heard := func() {
		lostTimer.Reset(w.timeouts.lost)
		w.retry.Reset()
		if announce || w.away {
			w.Log.Info().Str("server", w.token.Address).Str("worker", w.token.Name).Msg("online")
		}
		announce, w.away = false, false
	}
	for life.Err() == nil {
		err := w.runConnection(life, drain, h, heard)
		_, refused := errors.AsType[*refusal.Error](err)
		switch {
		case refused:
			return err
		case errors.Is(err, errLinkEnded), errors.Is(err, tunnel.ErrBroken), drain.Err() != nil && h.idle():
			end()
		default:
			w.backOff(life, err)
		}
	}
	if !h.idle() {
		w.Log.Warn().Msg("the server was lost or restarted, so its agents are ended")
	}
	return nil
}

// runConnection carries the tunnel and the heartbeats over one connection, until that fails.
func (w *worker) runConnection(ctx, drain context.Context, h *host, heard func()) error {
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	conn, err := w.dial(nats.ClosedHandler(func(*nats.Conn) { cut() }))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	if _, err := conn.Subscribe(pingPrefix+h.link, func(ping *nats.Msg) { _ = ping.Respond(nil) }); err != nil {
		return err
	}
	beat := func(ctx context.Context) error {
		_, err := w.ask(ctx, conn, beatSubject, heartbeat{Link: h.link, Draining: drain.Err() != nil})
		if err == nil {
			heard()
		}
		return err
	}
	if err := beat(ctx); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return h.tunnel.Carry(ctx, js) })
	group.Go(func() (err error) {
		draining := make(chan struct{}, 1)
		defer context.AfterFunc(drain, func() { notify(draining) })()
		for err == nil && pause(ctx, w.timeouts.beat, draining) {
			err = beat(ctx)
		}
		return err
	})
	err = group.Wait()
	if errors.Is(err, context.Canceled) {
		return cmp.Or(conn.LastError(), nats.ErrConnectionClosed)
	}
	return err
}
