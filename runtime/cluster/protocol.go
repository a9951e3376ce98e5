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

// protocol is the version of everything in this file. So that a mismatch can be reported, no
// version may change the greeting's subject, its Protocol and Version fields, or the answer's
// Refusal field.
const protocol = 1

// The NATS subjects outside the tunnel. Each worker has its own, in its own account.
const (
	joinSubject = "rpc.join" // greeting -> answer
	beatSubject = "rpc.beat" // heartbeat -> answer
	pingPrefix  = "ping."    // and a link's id: the server asks whether its worker is still there
	workerInbox = "_INBOX_worker"
)

// The paths inside the tunnel. Each is followed by an id.
const (
	launchPath   = "/launches/"  // on the worker. POST: a launchRequest and stdin -> a launchReply and stdout. DELETE: await its end
	sessionPath  = "/sessions/"  // on the worker. DELETE: forget it. POST: shelve it -> each agent.KeptFolder
	scriptPath   = "/scripts/"   // on the worker. POST: a tools.ScriptCall for that launch -> a scriptReply
	writtenPath  = "/written/"   // on the worker. GET: a writtenReply for that launch
	picturePath  = "/pictures/"  // on the worker. POST: whether that launch has dropped a picture, as JSON
	filePath     = "/files/"     // on the worker -> a fileReply. POST: an attachment. GET: a file follows. PUT: the Digest of one that was sent
	snapshotPath = "/snapshots/" // on the server. GET: that launch's files
	toolsPath    = "/tools/"     // on the server: MCP, for that launch
	// exitTrailer is the HTTP trailer that says why an agent's output ended.
	exitTrailer = "Amux-Exit"
)

// timeouts say how long the two ends wait for each other.
type timeouts struct {
	beat    time.Duration // between heartbeats, and at most between attempts to connect
	answer  time.Duration // for a connection, or an answer on it
	lost    time.Duration // without a heartbeat, before either end gives the other up
	startup time.Duration // for workers to find a server that has just started
	room    time.Duration // for a Session, until a full worker has room
	// afterFunc is time.AfterFunc, for the timers that give the other end up.
	afterFunc func(time.Duration, func()) *time.Timer
}

var defaultTimeouts = timeouts{
	beat: time.Second, answer: 3 * time.Second, lost: 12 * time.Second, startup: 5 * time.Second, room: 10 * time.Second,
	afterFunc: time.AfterFunc,
}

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

// An answer is the reply to a greeting or a heartbeat. If both fields are empty, the worker
// has no link.
type answer struct {
	Link    string         `json:",omitempty"`
	Refusal *refusal.Error `json:",omitempty"`
}

// A launchRequest is a Spec with a hash in place of its files.
type launchRequest struct {
	Spec     agent.Spec
	Snapshot snapshot.Hash
}

type launchReply struct {
	Setup   agent.Setup
	Refusal *refusal.Error `json:",omitempty"`
}

// maxHeadBytes limits a launchRequest and its launchReply. Both hold the expert's
// instructions.
const maxHeadBytes = 64 << 20

// readHead decodes the JSON value that begins a stream, and returns the rest.
func readHead(stream io.Reader, into any) (io.Reader, error) {
	decoder := json.NewDecoder(io.LimitReader(stream, maxHeadBytes))
	err := decoder.Decode(into)
	return io.MultiReader(decoder.Buffered(), stream), err
}

// errLinkEnded is the error of anything that stops because its link has ended.
var errLinkEnded = errors.New("the link has ended")

// pause sleeps until wait has passed, wake is signalled or ctx ends. It reports whether ctx is
// still live.
func pause(ctx context.Context, wait time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(wait):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// notify signals wake without blocking, which ends the current or the next pause on it. wake
// must have a capacity of 1.
func notify(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
