// Package slack is a stand-in for one Slack workspace with one app, on loopback. The real
// SDK talks to it. It enforces the tokens, scopes, sizes and rates that Slack documents.
package slack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// The app's tokens, and its bot's ids.
const (
	BotToken = "xoxb-stand-in-token"
	AppToken = "xapp-stand-in-token"
	BotUser  = "UAMUX"
	BotID    = "BAMUX"
)

// An Object is a JSON object.
type Object = map[string]any

// A Server is the workspace.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	changed  chan struct{}
	settings Settings
	calls    []string
	faults   []*Fault
	breaches []string
	held     map[string]time.Time // method -> the end of the Retry-After that a Fault gave it
	rates    map[string]*rate.Limiter
	clock    time.Time
	messages []*Message
	files    map[string]*File
	sockets  []*socket
	acks     map[string]chan struct{}
}

// Settings change how the workspace behaves.
type Settings struct {
	Withheld   []string      // scopes that the app lacks
	Rivals     int           // connections of other programs
	ShareDelay time.Duration // between an upload and its message
	Disabled   bool          // each connection is told link_disabled at once
}

// A Fault answers the calls that match in place of their method.
type Fault struct {
	Call *regexp.Regexp
	// Code is an error code, or 429 (for two seconds), 500, empty (for {}) or message_truncated.
	Code  string
	Times int // zero is always
}

// A method returns the fields of its answer, or an error code.
type method struct {
	scope string
	run   func(*Server, *http.Request) (Object, string)
}

var methods = map[string]method{
	"auth.test": {"", func(*Server, *http.Request) (Object, string) {
		return Object{"user": "amux", "user_id": BotUser, "bot_id": BotID, "team": "Team"}, ""
	}},
	"apps.connections.open": {"", func(s *Server, _ *http.Request) (Object, string) {
		return Object{"url": "ws" + strings.TrimPrefix(s.URL, "http") + "/link"}, ""
	}},
	"conversations.open": {"im:write", func(_ *Server, r *http.Request) (Object, string) {
		return Object{"channel": Object{"id": "D" + strings.TrimPrefix(r.FormValue("users"), "U")}}, ""
	}},
	"users.info": {"users:read", func(_ *Server, r *http.Request) (Object, string) {
		return Object{"user": Object{"real_name": strings.ToLower(strings.TrimPrefix(r.FormValue("user"), "U"))}}, ""
	}},
	"conversations.replies":        {"channels:history", (*Server).replies},
	"chat.postMessage":             {"chat:write", (*Server).post},
	"chat.postEphemeral":           {"chat:write", (*Server).post},
	"chat.update":                  {"chat:write", (*Server).update},
	"reactions.add":                {"reactions:write", (*Server).react},
	"reactions.remove":             {"reactions:write", (*Server).react},
	"files.getUploadURLExternal":   {"files:write", (*Server).beginUpload},
	"files.completeUploadExternal": {"files:write", (*Server).completeUpload},
	"files.info":                   {"files:read", (*Server).fileInfo},
}

var scopes = strings.Fields("app_mentions:read im:history im:write chat:write files:read files:write reactions:write channels:history groups:history mpim:history users:read")

// Start returns a running Server.
func Start() *Server {
	s := &Server{
		changed: make(chan struct{}), held: map[string]time.Time{}, rates: map[string]*rate.Limiter{},
		files: map[string]*File{}, acks: map[string]chan struct{}{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/{method}", s.api)
	mux.HandleFunc("GET /link", s.link)
	mux.HandleFunc("POST /upload/{id}", s.upload)
	mux.HandleFunc("GET /files-pri/{id}", s.download)
	s.Server = httptest.NewServer(mux)
	return s
}

// Close stops the Server.
func (s *Server) Close() {
	s.Drop()
	s.Server.Close()
}

// change runs f under the lock, and wakes whoever waits on Changed.
func (s *Server) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	close(s.changed)
	s.changed = make(chan struct{})
}

// Changed returns a channel that closes at the next change.
func (s *Server) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

// Set changes the Settings.
func (s *Server) Set(f func(*Settings)) { s.change(func() { f(&s.settings) }) }

// Fail adds a Fault.
func (s *Server) Fail(f Fault) { s.change(func() { s.faults = append(s.faults, &f) }) }

// Recover removes every Fault.
func (s *Server) Recover() { s.change(func() { s.faults = nil }) }

// Calls lists the requests so far, each as its method and its form.
func (s *Server) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Breaches lists what the app did that a well-behaved one never does.
func (s *Server) Breaches() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.breaches)
}

func (s *Server) breach(format string, args ...any) {
	s.breaches = append(s.breaches, fmt.Sprintf(format, args...))
}

func (s *Server) api(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm() // a form that is malformed has no token
	s.change(func() {
		granted := slices.DeleteFunc(slices.Clone(scopes), func(scope string) bool { return slices.Contains(s.settings.Withheld, scope) })
		w.Header().Set("X-OAuth-Scopes", strings.Join(granted, ","))
		w.Header().Set("Content-Type", "application/json")
		answer, code := s.answer(r)
		switch code {
		case "429":
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
			answer = Object{"ok": false, "error": "ratelimited"}
		case "500":
			w.WriteHeader(http.StatusInternalServerError)
		case "empty":
			answer = Object{}
		case "message_truncated":
			answer = Object{"ok": true, "ts": s.now(), "response_metadata": Object{"warnings": []string{code}}}
		case "missing_scope":
			answer = Object{"ok": false, "error": code, "needed": methods[r.PathValue("method")].scope}
		case "":
			answer["ok"] = true
		default:
			answer = Object{"ok": false, "error": code}
		}
		_ = json.NewEncoder(w).Encode(answer)
	})
}

func (s *Server) answer(r *http.Request) (_ Object, code string) {
	name, token := r.PathValue("method"), BotToken
	if name == "apps.connections.open" {
		token = AppToken
	}
	call := fmt.Sprint(name, " ", r.Form)
	s.calls = append(s.calls, call)
	if time.Now().Before(s.held[name]) {
		s.breach("%s was called again before its Retry-After", name)
	}
	known, ok := methods[name]
	switch {
	case !ok:
		s.breach("there is no method %s", name)
		return nil, "unknown_method"
	case cmp.Or(r.FormValue("token"), bearer(r)) != token:
		return nil, "invalid_auth"
	case slices.Contains(s.settings.Withheld, known.scope):
		return nil, "missing_scope"
	}
	if at := slices.IndexFunc(s.faults, func(f *Fault) bool { return f.Call.MatchString(call) }); at >= 0 {
		fault := s.faults[at]
		if fault.Times--; fault.Times == 0 {
			s.faults = slices.Delete(s.faults, at, at+1)
		}
		if fault.Code == "429" {
			s.held[name] = time.Now().Add(2 * time.Second)
		}
		return nil, fault.Code
	}
	return known.run(s, r)
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// now returns a ts that is later than every earlier one.
func (s *Server) now() string {
	s.clock = time.UnixMicro(max(time.Now().UnixMicro(), s.clock.UnixMicro()+1))
	return fmt.Sprintf("%d.%06d", s.clock.Unix(), s.clock.Nanosecond()/1000)
}
