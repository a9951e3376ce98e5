package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/cluster/internal/snapshot"
	"amux/runtime/cluster/internal/tunnel"
)

// maxCacheBytes bounds the snapshots that a worker keeps.
const maxCacheBytes = 256 << 20

// A host is the worker's end of a link. It carries out the server's requests and makes no
// decisions.
type host struct {
	link     string
	local    Machine
	cache    snapshot.Cache
	log      zerolog.Logger
	tunnel   *tunnel.Tunnel
	relay    *http.Server // on loopback, where agents find the server's tools
	relayURL string
	running  sync.WaitGroup

	mu       sync.Mutex
	launches map[string]*hostedLaunch
	closed   bool
}

// A hostedLaunch is the worker's record of one agent.
type hostedLaunch struct {
	process atomic.Pointer[agent.Process] // once it has started
	ended   chan struct{}                 // closed when its cleanup is done
}

func openHost(options WorkerOptions, link string) (*host, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	h := &host{
		link: link, local: options.Local, log: options.Log, relayURL: "http://" + listener.Addr().String(),
		cache:    snapshot.Cache{Dir: filepath.Join(options.Home, "worker-cache"), Limit: maxCacheBytes, Log: options.Log},
		launches: map[string]*hostedLaunch{},
	}
	fromServer := http.NewServeMux()
	fromServer.HandleFunc("POST "+launchPath+"{launch}", h.serveLaunch)
	fromServer.HandleFunc("DELETE "+launchPath+"{launch}", h.awaitEnd)
	fromServer.HandleFunc("POST "+scriptPath+"{launch}", h.serveScript)
	fromServer.HandleFunc(filePath+"{launch}", h.serveFile)
	fromServer.HandleFunc("GET "+writtenPath+"{launch}", h.serveWritten)
	fromServer.HandleFunc("POST "+picturePath+"{launch}", h.serveDroppedPicture)
	fromServer.HandleFunc("DELETE "+sessionPath+"{session}", h.forget)
	fromServer.HandleFunc("POST "+sessionPath+"{session}", h.shelve)
	if h.tunnel, err = tunnel.Open(link, tunnel.Worker, fromServer); err != nil {
		_ = listener.Close()
		return nil, err
	}
	fromAgents := http.NewServeMux()
	fromAgents.HandleFunc(toolsPath+"{launch}", func(w http.ResponseWriter, request *http.Request) {
		forward(w, request, h.tunnel, tunnel.URL(toolsPath+url.PathEscape(request.PathValue("launch"))))
	})
	h.relay = &http.Server{Handler: fromAgents, ReadHeaderTimeout: time.Minute}
	h.running.Go(func() { _ = h.relay.Serve(listener) }) // it ends with close
	return h, nil
}

// close ends every agent, and waits for them.
func (h *host) close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.tunnel.Close()
	_ = h.relay.Close()
	h.running.Wait()
}

func (h *host) idle() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.launches) == 0
}

// admit records a launch until done is called. It returns nil if the link has ended.
func (h *host) admit(id string) (done func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil
	}
	ended := make(chan struct{})
	h.launches[id] = &hostedLaunch{ended: ended}
	h.running.Add(1)
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.launches, id)
		close(ended)
		h.running.Done()
	}
}

// serveLaunch runs one agent for as long as the request lasts.
func (h *host) serveLaunch(w http.ResponseWriter, request *http.Request) {
	ctx, id := request.Context(), request.PathValue("launch")
	done := h.admit(id)
	if done == nil {
		return
	}
	defer done()

	var o launchRequest
	var process *agent.Process
	stdin, err := readHead(request.Body, &o)
	if err == nil {
		process, err = h.start(ctx, id, o)
	}
	if err != nil {
		_ = writeHead(w, launchReply{Refusal: refusal.From(err)}) // if this fails, the server is not waiting
		return
	}
	h.launch(id).process.Store(process)
	stop := sync.OnceFunc(func() {
		if err := process.Close(); err != nil {
			h.log.Warn().Err(err).Msg("could not clean up after an agent")
		}
	})
	defer context.AfterFunc(ctx, stop)()
	var feeding sync.WaitGroup
	feeding.Go(func() {
		_, _ = io.Copy(process, stdin)
		stop() // an agent whose stdin has closed is of no more use
	})
	if err = writeHead(w, launchReply{Setup: process.Setup}); err == nil {
		err = process.Relay(flushWriter{w})
	}
	stop()
	_ = request.Body.Close()
	feeding.Wait()
	w.Header().Set(http.TrailerPrefix+exitTrailer, url.QueryEscape(err.Error()))
}

func (h *host) start(ctx context.Context, id string, o launchRequest) (_ *agent.Process, err error) {
	spec := o.Spec
	spec.Files, err = h.cache.Get(o.Snapshot, func(archive io.Writer) error { return h.fetch(ctx, id, archive) })
	if err != nil {
		return nil, fmt.Errorf("the expert's files did not arrive whole (%w), so nothing was started; try again, and check this worker's disk",
			err)
	}
	if spec.Tools != nil {
		spec.Tools.URL = h.relayURL + toolsPath + id
	}
	spec.Placement.Worker = ""
	return h.local.Launch(ctx, spec)
}

func (h *host) fetch(ctx context.Context, id string, archive io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, tunnel.URL(snapshotPath+id), nil)
	if err != nil {
		return err
	}
	response, err := h.tunnel.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(archive, response.Body)
	return err
}

func (h *host) awaitEnd(_ http.ResponseWriter, request *http.Request) {
	if launch := h.launch(request.PathValue("launch")); launch != nil {
		<-launch.ended
	}
}

// launch returns nil for one that has ended.
func (h *host) launch(id string) *hostedLaunch {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.launches[id]
}

func (h *host) forget(_ http.ResponseWriter, request *http.Request) {
	if err := h.local.Forget(request.PathValue("session")); err != nil {
		h.log.Warn().Err(err).Msg("could not remove all of a finished Session")
	}
}

func writeHead(w http.ResponseWriter, head launchReply) error {
	data, err := json.Marshal(head)
	if err == nil {
		_, err = flushWriter{w}.Write(data)
	}
	return err
}

// A flushWriter flushes after each Write.
type flushWriter struct{ to http.ResponseWriter }

func (f flushWriter) Write(data []byte) (int, error) {
	n, err := f.to.Write(data)
	if err == nil {
		err = http.NewResponseController(f.to).Flush()
	}
	return n, err
}
