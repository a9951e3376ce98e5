package cluster

import (
	"bufio"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/cluster/internal/tunnel"
)

// connect logs in to the rig's own server with a worker's token, and reports what the server denies.
func (r *rig) connect(options WorkerOptions) (*nats.Conn, <-chan error) {
	w := &worker{WorkerOptions: options, timeouts: r.timeouts, token: must(parseToken(options.Token))}
	conn, denied := must(w.dial()), make(chan error, 16)
	conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denied <- err })
	r.Cleanup(conn.Close)
	return conn, denied
}

func (r *rig) linkTo(worker string) *link {
	return must(r.find(r.Context(), agent.Want{Worker: worker}))
}

func TestAWorkerHasOnlyItsOwnSubjects(t *testing.T) {
	r := newRig(t)
	a := r.join("a")
	r.join("b")
	ofA, ofB := r.start(task("a")), r.start(task("b"))
	own, other := r.linkTo("a").id, r.linkTo("b").id
	conn, denied := r.connect(a.options)

	for _, subject := range []string{">", "hub.>", "worker.>", "_INBOX.>", "rpc.*"} {
		must(conn.SubscribeSync(subject))
		equal(t, errors.Is(<-denied, nats.ErrPermissionViolation), true)
	}
	for _, subject := range []string{"hub." + own + ".requests", "$JS.API.STREAM.DELETE.hub", "$JS.API.STREAM.CREATE.mine", "$SYS.REQ.SERVER.PING"} {
		equal(t, conn.Publish(subject, nil), nil)
		equal(t, errors.Is(<-denied, nats.ErrPermissionViolation), true)
	}

	// What is allowed stays in a's account, even when it names b's link. A frame
	// without a number would break the tunnel that it reached.
	pings := must(conn.SubscribeSync(pingPrefix + other))
	must(conn.Request("worker."+other+".responses", []byte("stray"), time.Minute))
	equal(t, conn.PublishRequest("$JS.API.CONSUMER.DELETE.hub.none", "hub."+other+".requests", nil), nil)
	// Nor does the server answer anywhere but in the worker's inbox.
	equal(t, conn.PublishRequest(beatSubject, "hub."+own+".requests", []byte("{}")), nil)
	reply := must(conn.Request(beatSubject, fmt.Appendf(nil, `{"Link":%q,"Draining":true}`, other), time.Minute))
	equal(t, string(reply.Data), "{}")

	equal(t, r.linkTo("b").answersPing(), true)
	equal(t, conn.Flush(), nil)
	heard, _, _ := pings.Pending()
	equal(t, heard, 0)
	r.echoes(ofA)
	r.echoes(ofB)
}

func TestTheRelayReachesOnlyItsOwnLaunches(t *testing.T) {
	r := newRig(t)
	tools := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprintf(w, "%s %s %s", request.URL, request.Header.Get("Authorization"), must(io.ReadAll(request.Body)))
	}))
	defer tools.Close()
	launch := func(name string, h *hand) (*agent.Process, *agent.Tools) {
		spec := task(name)
		spec.Tools = &agent.Tools{URL: tools.URL + "/mcp", Token: "of-" + name}
		return r.start(spec), h.now().specs[0].Tools
	}
	call := func(address, token string) string {
		request := must(http.NewRequest(http.MethodPost, address, strings.NewReader("call")))
		request.Header.Set("Authorization", "Bearer "+token)
		request.Close = true
		response := must(http.DefaultClient.Do(request))
		defer response.Body.Close()
		return fmt.Sprint(response.StatusCode, " ", string(must(io.ReadAll(response.Body))))
	}
	ofA, a := launch("a", r.join("a"))
	_, b := launch("b", r.join("b"))
	relayOfA, _, _ := strings.Cut(a.URL, toolsPath)
	_, launchOfB, _ := strings.Cut(b.URL, toolsPath)

	equal(t, call(a.URL+"?x=1", a.Token), "200 /mcp Bearer of-a call")
	equal(t, call(b.URL, b.Token), "200 /mcp Bearer of-b call")
	equal(t, call(a.URL, b.Token)[:3], "401")
	equal(t, call(relayOfA+toolsPath+launchOfB, b.Token)[:3], "401")
	equal(t, call(relayOfA+snapshotPath+launchOfB, b.Token)[:3], "404")
	equal(t, ofA.Close(), nil)
	equal(t, call(a.URL, a.Token)[:3], "401")
}

func TestAWorkerFetchesOnlyTheSnapshotsOfItsOwnLaunches(t *testing.T) {
	r := newRig(t)
	r.join("a")
	r.join("b")
	p := r.start(task("b")).ReadWriteCloser.(*launch)
	p.files.Store(new(task("b").Files)) // as while it starts
	for worker, want := range map[string]int{"a": http.StatusNotFound, "b": http.StatusOK} {
		response := httptest.NewRecorder()
		r.linkTo(worker).routes().ServeHTTP(response, httptest.NewRequest(http.MethodGet, tunnel.URL(snapshotPath+p.id), nil))
		equal(t, response.Code, want)
	}
}

func TestAWorkerTrustsOnlyThePinnedKey(t *testing.T) {
	r := newRig(t)
	options := r.enrol("far")
	good := must(parseToken(options.Token))

	wrongPin := good
	wrongPin.Pin, _, _ = ed25519.GenerateKey(nil)
	options.Token = must(wrongPin.encode())
	refused(t, r.run(options).ended(), refusal.NotAuthorized, "certificate")

	wrongSecret := good
	wrongSecret.Secret = digest(good.Secret) // which is what state.db holds
	options.Token = must(wrongSecret.encode())
	refused(t, r.run(options).ended(), refusal.NotAuthorized, "does not accept")
}

func TestNeitherEndSpeaksInTheClear(t *testing.T) {
	r := newRig(t)
	options := r.enrol("far")
	token := must(parseToken(options.Token))

	plain := must(net.Dial("tcp", r.Config.Listen))
	defer plain.Close()
	fmt.Fprintf(plain, "CONNECT {\"user\":\"far\",\"pass\":%q}\r\nPING\r\n", token.Secret)
	said, _ := io.ReadAll(plain) // until the server hangs up
	if !strings.Contains(string(said), `"tls_required":true`) || strings.Contains(string(said), "PONG") {
		t.Errorf("the server said %q", said)
	}

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	heard := make(chan string)
	go func() {
		conn := must(listener.Accept())
		defer conn.Close()
		fmt.Fprint(conn, "INFO {\"auth_required\":true}\r\n")
		line, _ := bufio.NewReader(conn).ReadString('\n')
		heard <- line
	}()
	token.Address = listener.Addr().String()
	w := &worker{WorkerOptions: options, timeouts: r.timeouts, token: token}
	equal(t, errors.Is(failure(w.dial()), nats.ErrSecureConnWanted), true)
	equal(t, <-heard, "")
}
