package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/state"
)

// A broker is the NATS instance that the server embeds, together with the workers that are connected to it.
type broker struct {
	Options
	timeouts timeouts
	nats     *server.Server
	lock     *flock.Flock
	secret   string // of the server's own connections
	since    time.Time
	changed  chan struct{} // wakes watch

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	accounts map[string]*account // by digest
	picks    int                 // how often a worker was chosen for Any
}

func startBroker(ctx context.Context, options Options, timeouts timeouts) (*broker, error) {
	b := &broker{
		Options: options, timeouts: timeouts, lock: options.serverLock(), secret: rand.Text(),
		changed: make(chan struct{}, 1), accounts: map[string]*account{},
	}
	if err := b.claim(ctx); err != nil {
		return nil, err
	}
	b.life, b.end = context.WithCancel(context.Background())
	if err := b.listen(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start the server for workers: %w", err), b.close())
	}
	b.running.Go(b.watch)
	return b, nil
}

// claim makes sure that no other process is the server. NATS itself would only log a port that
// is taken.
func (b *broker) claim(ctx context.Context) error {
	portTaken := refusal.New(refusal.WorkerOffline,
		"another amux process holds cluster.listen (%s), and only that one can use the workers; go through it, or stop it and try again",
		b.Config.Listen)
	if b.serverIsRunning() {
		return portTaken
	}
	probe, err := net.Listen("tcp", b.Config.Listen)
	if err != nil {
		return refusal.New(refusal.WorkerOffline, "workers cannot reach this amux (%v); free that port, or change cluster.listen", err)
	}
	defer probe.Close()
	// The last server may have been killed, and left its workers marked online.
	if err := b.Store.Workers().SetOnline(ctx, nil); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, b.timeouts.answer) // serverIsRunning holds the lock for a moment
	defer cancel()
	if locked, _ := b.lock.TryLockContext(ctx, 10*time.Millisecond); !locked {
		return portTaken
	}
	return nil
}

func (b *broker) listen(ctx context.Context) error {
	key, err := b.key(ctx)
	if err != nil {
		return err
	}
	encrypted, err := serverTLS(key)
	if err != nil {
		return err
	}
	host, port, _ := splitAddress(b.Config.Listen)
	b.nats, err = server.NewServer(&server.Options{
		Host: host, Port: port, NoSigs: true, MaxSubs: 64,
		MaxClosedClients: 16, // or it would remember the last 10,000 connections
		TLSConfig:        encrypted, TLSTimeout: b.timeouts.lost.Seconds(),
		CustomClientAuthentication: b, AuthTimeout: b.timeouts.lost.Seconds(),
		PingInterval: b.timeouts.lost, // closes connections that broke silently
		JetStream:    true, StoreDir: filepath.Join(b.Home, "cluster"), SyncAlways: true,
	})
	if err != nil {
		return err
	}
	b.nats.SetLogger(natsLog{b.Log}, false, false)
	b.nats.Start()
	if !b.nats.ReadyForConnections(b.timeouts.lost) {
		return errors.New("its broker is not ready; the log says why")
	}
	b.since = time.Now()
	return nil
}

func (b *broker) close() error {
	b.mu.Lock()
	b.end()
	b.mu.Unlock()
	b.running.Wait()
	if b.nats != nil {
		b.nats.Shutdown()
		b.nats.WaitForShutdown()
	}
	for _, a := range b.accounts {
		a.conn.Close()
	}
	return b.lock.Close()
}

// Check implements server.Authentication. It reads the roster each time, so a new token works
// at once and a revoked one stops at once.
func (b *broker) Check(client server.ClientAuthentication) bool {
	login := client.GetOpts()
	presented := digest(login.Password)
	if presented == digest(b.secret) {
		own, err := b.nats.LookupAccount(login.Username)
		if err == nil {
			client.RegisterUser(&server.User{Account: own})
		}
		return err == nil
	}
	a, err := b.admit(presented)
	switch {
	case err != nil:
		// An authentication failure would stop the worker for good, so disconnect it and let it retry.
		b.Log.Debug().Err(err).Msg("could not admit a worker")
		_ = b.nats.DisconnectClientByID(client.GetID())
	case a != nil:
		client.RegisterUser(&server.User{Account: a.space, Permissions: workerPermissions()})
	}
	return a != nil
}

// admit returns the account of a credential, or nil if no worker has it.
func (b *broker) admit(digest string) (*account, error) {
	workers, err := b.Store.Workers().All(b.life)
	at := slices.IndexFunc(workers, func(w state.Worker) bool { return w.Digest == digest })
	if err != nil || at < 0 {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.life.Err(); err != nil {
		return nil, err
	}
	if b.accounts[digest] == nil {
		a, err := b.openAccount(workers[at])
		if err != nil {
			b.Log.Error().Err(err).Str("worker", workers[at].Name).Msg("could not open a worker's account")
			return nil, err
		}
		b.accounts[digest] = a
	}
	return b.accounts[digest], nil
}

// watch reconciles the broker with the roster, at each heartbeat interval and after each
// change.
func (b *broker) watch() {
	for pause(b.life, b.timeouts.beat, b.changed) {
		if err := b.reconcile(); err != nil && b.life.Err() == nil {
			b.Log.Warn().Err(err).Msg("could not keep the list of workers up to date")
		}
	}
}

// reconcile cuts off the workers that were revoked, and records which of the rest are online.
func (b *broker) reconcile() error {
	b.mu.Lock()
	revoked := maps.Clone(b.accounts) // first, so that a worker added meanwhile is not among them
	b.mu.Unlock()
	workers, err := b.Store.Workers().All(b.life)
	if err != nil {
		return err
	}
	var online []string
	outdated := false
	for _, w := range workers {
		is := b.linkOf(w) != nil
		if is {
			online = append(online, w.Digest)
		}
		outdated = outdated || is != w.Online
		delete(revoked, w.Digest)
	}
	for _, a := range revoked {
		err = errors.Join(err, a.revoke())
	}
	if outdated {
		err = errors.Join(err, b.Store.Workers().SetOnline(b.life, online))
	}
	return err
}

// natsLog adapts the log of NATS. Most of its errors are a client's fault, such as a wrong
// token, so they are logged as information.
type natsLog struct{ log zerolog.Logger }

func (l natsLog) Fatalf(format string, v ...any)  { l.log.Error().Msgf("nats: "+format, v...) }
func (l natsLog) Errorf(format string, v ...any)  { l.log.Info().Msgf("nats: "+format, v...) }
func (l natsLog) Warnf(format string, v ...any)   { l.log.Info().Msgf("nats: "+format, v...) }
func (l natsLog) Noticef(format string, v ...any) { l.log.Debug().Msgf("nats: "+format, v...) }
func (natsLog) Debugf(string, ...any)             {}
func (natsLog) Tracef(string, ...any)             {}
