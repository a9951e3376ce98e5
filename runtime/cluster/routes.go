package cluster

import (
	"crypto/subtle"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"

	"amux/gitops/refusal"
	"amux/runtime/cluster/internal/snapshot"
)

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
