// Package tunnel lets the server and one worker make HTTP requests of each other
// over a connection that may break. JetStream makes a byte stream that loses,
// repeats and reorders nothing; HTTP/2 on top of it keeps requests apart, with
// flow control and cancellation for each. No request is ever sent twice.
package tunnel

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// A Side is one end of a tunnel. It names the stream that this end writes.
type Side string

// The two ends.
const (
	Server Side = "hub" // the value is part of the protocol
	Worker Side = "worker"
)

// WorkerSubjects are all that the worker's end publishes to.
var WorkerSubjects = []string{
	"worker.>",
	"$JS.API.CONSUMER.CREATE.hub.>", "$JS.API.CONSUMER.DELETE.hub.*", "$JS.API.CONSUMER.MSG.NEXT.hub.*", "$JS.ACK.hub.>",
}

// ErrBroken says that a tunnel is of no more use, over any connection.
var ErrBroken = errors.New("the tunnel is broken")

// Prepare creates empty streams for a new tunnel in an account, and replaces those of its
// previous tunnel.
func Prepare(ctx context.Context, js jetstream.JetStream) error {
	for _, side := range []Side{Server, Worker} {
		if err := js.DeleteStream(ctx, string(side)); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{
			Name: string(side), Subjects: []string{string(side) + ".>"},
			// Frames are kept in memory only, because no agent outlives the server.
			Storage: jetstream.MemoryStorage,
			// A frame stays until it is acknowledged, and a full lane pushes back.
			Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true,
			MaxMsgsPerSubject: laneFrames, MaxMsgs: 2 * laneFrames, MaxMsgSize: 2 * maxFrame, MaxConsumers: 4,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A Tunnel is one end. It is an http.RoundTripper that reaches the other end's
// handler, and its bytes move while Carry runs.
type Tunnel struct {
	calling, serving *pipe
	client           *http.ClientConn
	server           *http.Server
	running          sync.WaitGroup
}

// Open makes one end of the tunnel called id. The caller must Close it.
func Open(id string, side Side, handler http.Handler) (*Tunnel, error) {
	peer := Server
	if side == Server {
		peer = Worker
	}
	t := &Tunnel{
		calling: newPipe(lane{side, id, "requests"}, lane{peer, id, "responses"}),
		serving: newPipe(lane{side, id, "responses"}, lane{peer, id, "requests"}),
	}
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	limits := &http.HTTP2Config{
		MaxConcurrentStreams:          4096,
		MaxReadFrameSize:              maxChunk, // the peer keeps a buffer of this size for each request
		MaxReceiveBufferPerStream:     256 << 10,
		MaxReceiveBufferPerConnection: 1 << 30, // never the limit, so a stalled request holds up no other
	}

	t.server = &http.Server{Handler: handler, Protocols: &protocols, HTTP2: limits, ErrorLog: log.New(io.Discard, "", 0)}
	t.running.Go(func() { _ = t.server.Serve(listenOnce(t.serving.conn)) }) // it ends with Close

	transport := &http.Transport{Protocols: &protocols, HTTP2: limits, DisableCompression: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return t.calling.conn, nil }}
	var err error
	if t.client, err = transport.NewClientConn(context.Background(), "http", "peer:80"); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// URL is the address of a path at the other end.
func URL(path string) string { return "http://peer" + path }

// RoundTrip implements http.RoundTripper.
func (t *Tunnel) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.client.RoundTrip(request)
}

// Carry moves the tunnel's bytes over one connection, until ctx ends or that
// fails. Unless the error is ErrBroken, the next call goes on where it stopped.
func (t *Tunnel) Carry(ctx context.Context, js jetstream.JetStream) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, p := range []*pipe{t.calling, t.serving} {
		group.Go(func() error { return p.send(ctx, js) })
		group.Go(func() error { return p.receive(ctx, js) })
	}
	return group.Wait()
}

// Close fails this end's requests, and cancels those that it is serving.
func (t *Tunnel) Close() {
	t.calling.close()
	t.serving.close()
	_ = t.server.Close()
	t.running.Wait()
}

// A singleListener accepts one connection that is already there.
type singleListener struct {
	addr  net.Addr
	conns chan net.Conn
	close func()
}

func listenOnce(conn net.Conn) net.Listener {
	conns := make(chan net.Conn, 1)
	conns <- conn
	return singleListener{conn.LocalAddr(), conns, sync.OnceFunc(func() { close(conns) })}
}

func (l singleListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l singleListener) Addr() net.Addr { return l.addr }

func (l singleListener) Close() error {
	l.close()
	return nil
}
