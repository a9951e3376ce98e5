// Package model is a scripted model on loopback, for tests. It serves OpenAI's
// API and Anthropic's, and is as strict as the real APIs about what it is sent.
package model

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
)

// A Server is a running model.
type Server struct {
	// URL is the endpoint's base URL. It ends in /v1.
	URL string

	script  func(Request) Move
	http    *httptest.Server
	closing chan struct{}

	mu       sync.Mutex
	requests []Request
	rejected []error
}

// Start serves a model that answers each valid request with script's Move.
// Requests that overlap call script concurrently.
func Start(script func(Request) Move) *Server { return Dialect{}.Start(script) }

// Start is like the function Start, but the model speaks d.
func (d Dialect) Start(script func(Request) Move) *Server {
	s := &Server{script: script, closing: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.handler(d.read, d.stream))
	mux.HandleFunc("POST /v1/responses", s.handler(readResponses, Move.streamResponse))
	read := readMessages
	if d.claude {
		read = new(claude).read
	}
	mux.HandleFunc("POST /v1/messages", s.handler(read, Move.streamMessage))
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL + "/v1"
	return s
}

// Close ends every hanging answer and stops the server.
func (s *Server) Close() {
	close(s.closing)
	s.http.Close()
}

// Requests returns the valid requests so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Rejected returns why each invalid request so far was answered with 400.
func (s *Server) Rejected() []error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rejected)
}

// handler ignores write errors: a client may leave at any moment.
func (s *Server) handler(read func(*http.Request) (Request, error), stream func(Move, http.ResponseWriter, Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, err := s.record(read(r))
		if err != nil {
			Status(http.StatusBadRequest, err.Error()).refuse(w)
			return
		}
		move := s.script(request)
		if move.Status != 0 {
			move.refuse(w)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		stream(move, w, request)
		_ = http.NewResponseController(w).Flush()
		if move.Hang {
			select {
			case <-r.Context().Done():
			case <-s.closing:
			}
		}
	}
}

func (s *Server) record(request Request, err error) (Request, error) {
	if err == nil {
		err = request.validate()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		if !errors.Is(err, errReasoningEffort) && !errors.Is(err, errBound) {
			s.rejected = append(s.rejected, err)
		}
		return request, err
	}
	request.Number = len(s.requests)
	s.requests = append(s.requests, request)
	return request, nil
}
