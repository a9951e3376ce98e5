package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"amux/gitops/refusal"
	"amux/runtime/cluster/internal/tunnel"
	"amux/runtime/state"
)

// An account is one worker's own NATS account, and the server's connection to it. Permissions
// alone would not keep workers apart, because NATS does not check reply subjects against them.
// Every message on conn is from this worker, whatever it claims.
type account struct {
	broker *broker
	worker state.Worker
	space  *server.Account
	conn   *nats.Conn
	js     jetstream.JetStream
	link   atomic.Pointer[link] // the latest, which may have ended
}

func workerPermissions() *server.Permissions {
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: append([]string{joinSubject, beatSubject}, tunnel.WorkerSubjects...)},
		Subscribe: &server.SubjectPermission{Allow: []string{workerInbox + ".>", pingPrefix + "*"}},
		Response:  &server.ResponsePermission{MaxMsgs: 1}, // to a ping
	}
}

func (b *broker) openAccount(worker state.Worker) (_ *account, err error) {
	a := &account{broker: b, worker: worker}
	a.space, _ = b.nats.LookupOrRegisterAccount(worker.Digest)
	if !a.space.JetStreamEnabled() {
		if err := a.space.EnableJetStream(nil, nil); err != nil {
			return nil, err
		}
	}
	a.conn, err = nats.Connect("", nats.InProcessServer(b.nats), nats.UserInfo(worker.Digest, b.secret),
		nats.Timeout(b.timeouts.lost), nats.MaxReconnects(-1), logErrors(b.Log))
	if err != nil {
		return nil, err
	}
	if a.js, err = jetstream.New(a.conn); err == nil {
		_, err = a.conn.Subscribe("rpc.*", a.serve)
	}
	if err == nil {
		err = a.conn.Flush()
	}
	if err != nil {
		a.conn.Close()
		return nil, err
	}
	return a, nil
}

// serve answers the worker's requests, one at a time.
func (a *account) serve(request *nats.Msg) {
	if !strings.HasPrefix(request.Reply, workerInbox+".") {
		return // otherwise a worker could make the server publish to a forbidden subject
	}
	var reply answer
	if request.Subject == joinSubject {
		reply = a.join(request.Data)
	} else {
		reply = a.beat(request.Data)
	}
	if data, err := json.Marshal(reply); err == nil {
		_ = request.Respond(data) // the worker asks again
	}
}

// join starts a new link. Any agent that ran under the previous link is lost.
func (a *account) join(request []byte) answer {
	b := a.broker
	var hello greeting
	if err := json.Unmarshal(request, &hello); err != nil || hello.Protocol != protocol || hello.Version != b.Version {
		b.Log.Warn().Str("worker", a.worker.Name).Msg("refused a worker that runs another version of amux")
		return answer{Refusal: refusal.New(refusal.Incompatible,
			"this worker runs amux %s (protocol %d) and its server amux %s (protocol %d); install the same version on both",
			hello.Version, hello.Protocol, b.Version, protocol)}
	}
	if last := a.link.Load(); last != nil {
		if last.answersPing() {
			return answer{Refusal: refusal.New(refusal.AlreadyExists,
				"the worker %q is already online; stop that process, or get a token for this one with `amux worker add`", a.worker.Name)}
		}
		last.end(errors.New("it was restarted"))
	}
	if err := a.begin(hello); err != nil {
		b.Log.Warn().Err(err).Str("worker", a.worker.Name).Msg("could not let a worker join")
		return answer{}
	}
	return answer{Link: a.link.Load().id}
}

func (a *account) begin(hello greeting) error {
	b := a.broker
	if err := tunnel.Prepare(b.life, a.js); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.life.Err() != nil || b.accounts[a.worker.Digest] != a {
		return context.Canceled
	}
	l, err := a.openLink(hello)
	if err == nil {
		a.link.Store(l)
		b.running.Go(l.run)
	}
	return err
}

func (a *account) beat(request []byte) answer {
	var beat heartbeat
	if l := a.link.Load(); json.Unmarshal(request, &beat) == nil && l != nil && l.id == beat.Link && l.recordHeartbeat(beat) {
		return answer{Link: l.id}
	}
	return answer{}
}

// revoke ends the worker's link and its connections.
func (a *account) revoke() error {
	b := a.broker
	b.mu.Lock()
	delete(b.accounts, a.worker.Digest)
	b.mu.Unlock()
	if l := a.link.Load(); l != nil {
		l.end(errors.New("it was revoked"))
	}
	a.conn.Close()
	open, err := b.nats.Connz(&server.ConnzOptions{Account: a.worker.Digest})
	if err != nil {
		return err
	}
	for _, conn := range open.Conns {
		_ = b.nats.DisconnectClientByID(conn.Cid) // it fails only if that has just gone
	}
	return a.space.DisableJetStream()
}
