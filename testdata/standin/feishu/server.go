// Package feishu stands in for Feishu's servers on loopback, for tests. The real
// SDK talks to it over its REST calls and WebSocket frames, and it enforces the
// limits that Feishu documents.
package feishu

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"time"
)

// An App is the one app that a Server knows.
type App struct {
	ID, Secret string
	Bot, Owner string // open_ids
}

// Team is an App for tests that need no other.
var Team = App{ID: "cli_team", Secret: "the-secret-of-the-team-bot", Bot: "ou_amux", Owner: "ou_owner"}

// A Server is a running Feishu.
type Server struct {
	App
	// URL is the bot's base_url.
	URL string
	// Mux takes further routes.
	Mux *http.ServeMux

	http *httptest.Server

	mu       sync.Mutex
	changed  chan struct{} // closed and replaced whenever there is something new to wait for
	serial   int
	clock    time.Time
	skew     time.Duration
	token    string
	faults   []*Fault
	calls    []Call
	withheld []string // scopes that the app lacks
	chats
	connections
}

type object = map[string]any

// Start serves app.
func Start(app App) *Server {
	s := &Server{App: app, Mux: http.NewServeMux(), changed: make(chan struct{})}
	s.route("POST /open-apis/auth/v3/tenant_access_token/internal", s.issueToken)
	s.api("GET /open-apis/bot/v3/info", func(*http.Request) (object, *Fault) {
		return object{"bot": object{"open_id": s.Bot, "app_name": "amux"}}, nil
	})
	s.api("GET /open-apis/application/v6/applications/me", s.describeApp)
	s.serveChats()
	s.serveConnections()
	s.http = httptest.NewServer(http.HandlerFunc(s.intercept))
	s.URL = s.http.URL
	return s
}

// Close drops every connection and stops the server.
func (s *Server) Close() {
	s.Drop()
	s.http.Close()
}

// A Fault is a refusal. Given to Fail, it answers the calls that match.
type Fault struct {
	Call *regexp.Regexp // of "METHOD PATH BODY"
	// Times is how many calls it answers. Zero is all of them.
	Times int

	Status, Code int // by default, Status is 400
	Message      string
	RetryAfter   int // in seconds
	// Late lets the call take effect first, as when only the answer is lost.
	Late bool
}

func (f *Fault) write(w http.ResponseWriter) {
	if f.RetryAfter > 0 {
		w.Header().Set("x-ogw-ratelimit-reset", fmt.Sprint(f.RetryAfter))
	}
	if f.Code == 0 {
		http.Error(w, "<html>Bad gateway</html>", cmp.Or(f.Status, http.StatusBadGateway))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(cmp.Or(f.Status, http.StatusBadRequest))
	_ = json.NewEncoder(w).Encode(object{"code": f.Code, "msg": cmp.Or(f.Message, "refused")})
}

// Fail adds a fault. The oldest that matches a call answers it.
func (s *Server) Fail(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &f)
}

// Recover removes every fault.
func (s *Server) Recover() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
}

// RevokeToken makes the current token invalid before its time.
func (s *Server) RevokeToken() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.token = ""
}

// Skew sets Feishu's clock this far ahead of the machine's.
func (s *Server) Skew(ahead time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.skew, s.clock = ahead, time.Time{}
}

// A Call is one HTTP request, as "METHOD PATH BODY".
type Call string

// Calls returns every request so far, refused or not, oldest first.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Changed returns a channel that closes at the next call, connection or disconnection.
func (s *Server) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

func (s *Server) announce() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Server) intercept(w http.ResponseWriter, r *http.Request) {
	defer s.announce()
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	switch fault := s.record(Call(r.Method + " " + r.URL.Path + " " + string(body))); {
	case fault == nil:
		s.Mux.ServeHTTP(w, r)
	case fault.Late:
		s.Mux.ServeHTTP(httptest.NewRecorder(), r)
		fault.write(w)
	default:
		fault.write(w)
	}
}

func (s *Server) record(call Call) *Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, call)
	for i, fault := range s.faults {
		if fault.Call.MatchString(string(call)) {
			if fault.Times--; fault.Times == 0 {
				s.faults = slices.Delete(s.faults, i, i+1)
			}
			return fault
		}
	}
	return nil
}

// An endpoint answers a call while it holds the Server's lock.
type endpoint func(*http.Request) (object, *Fault)

func (s *Server) route(pattern string, serve endpoint) {
	s.Mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		answer, fault := serve(r)
		s.mu.Unlock()
		if fault != nil {
			fault.write(w)
			return
		}
		answer["code"], answer["msg"] = 0, "ok"
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer)
	})
}

// api is route, for an endpoint that needs the token.
func (s *Server) api(pattern string, serve endpoint) {
	s.route(pattern, func(r *http.Request) (object, *Fault) {
		if !s.authorized(r) {
			return nil, &Fault{Code: 99991663, Message: "Invalid access token for authorization"}
		}
		return serve(r)
	})
}

func (s *Server) authorized(r *http.Request) bool {
	return s.token != "" && r.Header.Get("Authorization") == "Bearer "+s.token
}

func (s *Server) newID(prefix string) string {
	s.serial++
	return fmt.Sprint(prefix, s.serial)
}

// now is Feishu's clock, which never gives the same millisecond twice.
func (s *Server) now() time.Time {
	s.clock = time.UnixMilli(max(time.Now().Add(s.skew).UnixMilli(), s.clock.UnixMilli()+1))
	return s.clock
}

func (s *Server) issueToken(r *http.Request) (object, *Fault) {
	var credentials struct {
		ID     string `json:"app_id"`
		Secret string `json:"app_secret"`
	}
	if json.NewDecoder(r.Body).Decode(&credentials) != nil || credentials.ID != s.ID {
		return nil, &Fault{Status: http.StatusOK, Code: 10003, Message: "invalid param"}
	}
	if credentials.Secret != s.Secret {
		return nil, &Fault{Status: http.StatusOK, Code: 10014, Message: "app secret invalid"}
	}
	s.token = cmp.Or(s.token, s.newID("t-tenant-token-"))
	return object{"tenant_access_token": s.token, "expire": 7200}, nil
}

func (s *Server) describeApp(r *http.Request) (object, *Fault) {
	if r.FormValue("lang") == "" || r.FormValue("user_id_type") != "open_id" {
		return nil, &Fault{Code: 99992402, Message: "field validation failed"}
	}
	return object{"data": object{"app": object{"creator_id": "ou_creator", "owner": object{"type": 2, "owner_id": s.Owner}}}}, nil
}
