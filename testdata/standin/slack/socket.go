package slack

import (
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

type socket struct {
	conn    *websocket.Conn
	closed  chan struct{}
	writing sync.Mutex
}

func (c *socket) send(frame Object) {
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = c.conn.WriteJSON(frame) // its reader sees that it is closed
}

func (c *socket) ping() {
	for ticks := time.Tick(5 * time.Second); ; {
		_ = c.conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(time.Second))
		select {
		case <-ticks:
		case <-c.closed:
			return
		}
	}
}

// link serves one Socket Mode connection.
func (s *Server) link(w http.ResponseWriter, r *http.Request) {
	conn, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	c := &socket{conn: conn, closed: make(chan struct{})}
	defer close(c.closed)
	go c.ping()
	s.change(func() {
		c.send(Object{"type": "hello", "num_connections": len(s.sockets) + 1 + s.settings.Rivals})
		if s.settings.Disabled {
			c.send(Object{"type": "disconnect", "reason": "link_disabled"})
		} else {
			s.sockets = append(s.sockets, c)
		}
	})
	defer s.change(func() { s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == c }) })
	for {
		var ack struct {
			ID string `json:"envelope_id"`
		}
		if conn.ReadJSON(&ack) != nil {
			return
		}
		s.change(func() {
			if acked := s.acks[ack.ID]; acked != nil {
				close(acked)
				delete(s.acks, ack.ID)
			}
		})
	}
}

// Connected counts the app's connections.
func (s *Server) Connected() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sockets)
}

// Drop cuts every connection.
func (s *Server) Drop() { s.letGo(func(c *socket) { _ = c.conn.Close() }) }

// Refresh asks for every connection to be replaced, as Slack does every few hours.
func (s *Server) Refresh() {
	s.letGo(func(c *socket) { c.send(Object{"type": "disconnect", "reason": "refresh_requested"}) })
}

func (s *Server) letGo(end func(*socket)) {
	s.change(func() {
		for _, c := range s.sockets {
			end(c)
		}
		s.sockets = nil
	})
}

var errNoAck = errors.New("the envelope was not acknowledged")

// Push sends an event of the Events API, as its first attempt or a later one. The
// function that it returns waits for the ack, and says how long that took.
func (s *Server) Push(event any, retry int) func() (time.Duration, error) {
	return s.send(Object{"type": "events_api", "retry_attempt": retry, "payload": Object{"type": "event_callback", "event": event}})
}

// Click presses a button of a post.
func (s *Server) Click(user string, post Message, button Button) func() (time.Duration, error) {
	var at string
	s.change(func() { at = s.now() })
	return s.send(Object{"type": "interactive", "payload": Object{
		"type": "block_actions", "user": Object{"id": user}, "channel": Object{"id": post.Channel},
		"container": Object{"type": "message", "channel_id": post.Channel, "message_ts": post.TS, "thread_ts": post.Thread},
		"actions":   []Object{{"type": "button", "block_id": "b", "action_id": button.ActionID, "value": button.Value, "action_ts": at}},
	}})
}

func (s *Server) send(envelope Object) func() (time.Duration, error) {
	var to *socket
	id, acked := rand.Text(), make(chan struct{})
	s.change(func() {
		if len(s.sockets) > 0 {
			to, s.acks[id] = s.sockets[0], acked
		}
	})
	if to == nil {
		return func() (time.Duration, error) { return 0, errNoAck }
	}
	envelope["envelope_id"] = id
	began := time.Now()
	to.send(envelope)
	return func() (time.Duration, error) {
		select {
		case <-acked:
			return time.Since(began), nil
		case <-to.closed:
		case <-time.After(time.Minute):
		}
		return 0, errNoAck
	}
}
