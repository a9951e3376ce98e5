package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/cluster/internal/snapshot"
)

// protocol numbers all that this file describes. Whatever else changes, a
// greeting keeps its subject, Protocol and Version, and its answer Refusal.
const protocol = 1

// The NATS subjects outside the tunnel. Each worker has its own, in its own account.
const (
	joinSubject = "rpc.join" // greeting -> answer
	beatSubject = "rpc.beat" // heartbeat -> answer
	pingPrefix  = "ping."    // and a link's id: the hub asks whether its worker is still there
	workerInbox = "_INBOX_worker"
)

// The paths inside the tunnel. Each is followed by an id.
const (
	launchPath   = "/launches/"  // on the worker. POST: an order, then stdin -> started, then stdout. DELETE: wait for its end
	sessionPath  = "/sessions/"  // on the worker. DELETE: forget it
	snapshotPath = "/snapshots/" // on the hub. GET: that launch's files
	toolsPath    = "/tools/"     // on the hub: MCP, for that launch
	// exitTrailer follows an agent's output, and says why that has ended.
	exitTrailer = "Amux-Exit"
)

// A pace is how long the two ends wait for each other.
type pace struct {
	beat   time.Duration // between heartbeats, and at most between attempts to connect
	answer time.Duration // for a connection, or an answer on it
	lost   time.Duration // without a heartbeat, before either end gives the other up
	muster time.Duration // for workers to find a hub that has just started
	room   time.Duration // for a Session, until a full worker has room
}

var usualPace = pace{beat: time.Second, answer: 3 * time.Second, lost: 12 * time.Second, muster: 5 * time.Second, room: 10 * time.Second}

// A greeting asks for a link.
type greeting struct {
	Protocol  int
	Version   string
	MaxAgents int
	Agents    map[string]agent.Placement // by Want.Agent
}

type heartbeat struct {
	Link     string
	Draining bool
}

// An answer names the worker's link. With neither field, it has none.
type answer struct {
	Link    string         `json:",omitempty"`
	Refusal *refusal.Error `json:",omitempty"`
}

// An order is a Spec with a hash in place of its files.
type order struct {
	Spec     agent.Spec
	Snapshot snapshot.Hash
}

type started struct {
	Setup   agent.Setup
	Refusal *refusal.Error `json:",omitempty"`
}

// maxHeadBytes bounds an order and its answer. Both hold the expert's instructions.
const maxHeadBytes = 64 << 20

// readHead decodes the JSON value that begins a stream, and returns the rest.
func readHead(stream io.Reader, into any) (io.Reader, error) {
	decoder := json.NewDecoder(io.LimitReader(stream, maxHeadBytes))
	err := decoder.Decode(into)
	return io.MultiReader(decoder.Buffered(), stream), err
}

// errLinkEnded is the cause of whatever a link takes with it.
var errLinkEnded = errors.New("the link has ended")

// pause waits, and reports whether ctx is still live.
func pause(ctx context.Context, wait time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(wait):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// nudge ends the pause, now or next, that listens on wake. Its capacity must be 1.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
