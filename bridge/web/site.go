// Package web is amux's web page: one more chat, of an owner in private, with pages that show the library,
// the tests and the team. It decides nothing itself. Each button sends a host command, as if it had been typed.
package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"amux/bridge"
	"amux/bridge/web/page"
)

// A Site is the page of one home, with its port.
type Site struct {
	Entrance

	listener net.Listener
	release  func() error
}

// ErrNotLoopback refuses an address that another machine could reach.
var ErrNotLoopback = errors.New("the page listens only on loopback, such as 127.0.0.1:7420; from another machine, use ssh -L")

// usualAddress is tried first, so that a bookmark or a tunnel keeps working.
const usualAddress = "127.0.0.1:7420"

// Listen takes the address for a home's page. With none, it takes the usual port, or else any that is free.
// The caller must Close the Site.
func Listen(home, address string) (*Site, error) {
	host, port, err := net.SplitHostPort(address)
	if address != "" && (err != nil || !isLoopback(host)) {
		return nil, fmt.Errorf("%q: %w", address, ErrNotLoopback)
	} else if strings.EqualFold(host, "localhost") { // whatever this machine's resolver makes of that name
		address = net.JoinHostPort("127.0.0.1", port)
	}
	s := &Site{Entrance: EntranceOf(home)}
	if s.release, err = s.claim(); err != nil {
		return nil, err
	}
	if address != "" {
		s.listener, err = net.Listen("tcp", address)
	} else if s.listener, err = net.Listen("tcp", usualAddress); err != nil {
		s.listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w; name another port", err), s.release())
	}
	if err := s.announce(s.listener.Addr().String()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// Close gives up the port, and ends every link that has not been used.
func (s *Site) Close() error {
	_ = s.listener.Close() // Serve may have closed it
	return s.release()
}

// Options say what a Site serves.
type Options struct {
	Router   *bridge.Router
	Services bridge.Services
	// Language is for a browser that asks for none.
	Language bridge.Language
	Log      zerolog.Logger
}

// A server answers the requests of one Site.
type server struct {
	Options

	gate         *gate
	conversation *conversation
}

// Serve answers until ctx ends. No request, and no turn that the page began, is running when it returns.
func (s *Site) Serve(ctx context.Context, options Options) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	conversation, err := openConversation(ctx, options.Router, s.dir)
	if err != nil {
		return err
	}
	running.Go(func() { options.Router.Notify(ctx, conversation) })
	running.Go(conversation.closeWhenDone)
	web := &http.Server{
		Handler:     (&server{options, &gate{entrance: s.Entrance}, conversation}).handler(),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) { // Close waits for no handler
			switch state {
			case http.StateNew:
				running.Add(1)
			case http.StateClosed:
				running.Done()
			default:
			}
		},
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 256 << 10,
	}
	context.AfterFunc(ctx, func() { _ = web.Close() }) // a request that is cut short loses nothing
	if err := web.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// handler lists every page. Only a POST changes anything.
func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(*request) error{
		"GET /{$}":                            s.chat,
		"GET /changes":                        s.changes,
		"GET /review":                         s.review,
		"GET /posts/{message}/{post}":         s.post,
		"POST /send":                          s.send,
		"POST /keep":                          s.keep,
		"POST /key":                           func(*request) error { return nil }, // handle has taken it
		"POST /prefer":                        prefer,
		"GET /edit":                           s.findEditor,
		"GET /edit/{space}/{name}":            s.editor,
		"POST /edit/{space}/{name}":           s.previewEdit,
		"GET /library":                        s.experts,
		"GET /library/skills":                 s.skills,
		"GET /library/search":                 s.search,
		"GET /library/upstream":               s.upstream,
		"GET /library/{space}/{name}":         s.files,
		"GET /library/{space}/{name}/history": s.history,
		"GET /library/{space}/{name}/history/{number}": s.revision,
		"GET /tests":                     s.tests,
		"GET /tests/{space}/{name}":      s.runs,
		"GET /tests/{space}/{name}/{id}": s.run,
		"GET /team":                      s.suggestions,
		"GET /team/conversations":        s.conversations,
		"GET /team/usage":                s.usage,
		"/":                              noPage,
	} {
		mux.Handle(pattern, s.handle(answer))
	}
	mux.HandleFunc("GET /assets/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, page.Assets, "assets/"+r.PathValue("file"))
	})
	return s.gate.guard(mux, s.Language)
}
