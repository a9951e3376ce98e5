package feishu

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/larksuite/oapi-sdk-go/v3/ws"
)

type connections struct{ open []*connection }

type connection struct {
	socket *websocket.Conn
	closed chan struct{}

	mu   sync.Mutex
	acks map[string]chan Ack // by frame
}

// An Ack is a client's answer to one event.
type Ack struct {
	Code int    `json:"code"`
	Data []byte `json:"data"` // the response to a card's callback
	Took time.Duration
}

func (s *Server) serveConnections() {
	s.route("POST "+ws.GenEndpointUri, s.bootstrap)
	s.Mux.HandleFunc("GET /ws", s.connect)
	s.api("GET /open-apis/event/v1/connection", func(*http.Request) (object, *Fault) {
		return object{"data": object{"online_instance_cnt": len(s.open)}}, nil
	})
}

func (s *Server) bootstrap(r *http.Request) (object, *Fault) {
	var request ws.BootstrapRequest
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.AppID != s.ID || request.AppSecret != s.Secret {
		return nil, &Fault{Status: http.StatusOK, Code: ws.AuthFailed, Message: "auth failed"}
	}
	return object{"data": ws.Endpoint{
		Url: "ws://" + r.Host + "/ws?device_id=d1&service_id=7",
		// Left to these, the SDK would take minutes to reconnect.
		ClientConfig: &ws.ClientConfig{ReconnectCount: -1, ReconnectInterval: 120, ReconnectNonce: 30, PingInterval: 120},
	}}, nil
}

func (s *Server) connect(w http.ResponseWriter, r *http.Request) {
	socket, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	c := &connection{socket: socket, closed: make(chan struct{}), acks: map[string]chan Ack{}}
	s.mu.Lock()
	s.open = append(s.open, c)
	s.mu.Unlock()
	s.announce()

	for c.read() == nil {
	}
	_ = socket.Close()
	s.mu.Lock()
	s.open = slices.DeleteFunc(s.open, func(other *connection) bool { return other == c })
	s.mu.Unlock()
	close(c.closed)
	s.announce()
}

func (c *connection) read() error {
	var frame ws.Frame
	_, data, err := c.socket.ReadMessage()
	if err = errors.Join(err, frame.Unmarshal(data)); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if frame.Method == int32(ws.FrameTypeControl) {
		return c.write(ws.Frame{Headers: ws.Headers{{Key: ws.HeaderType, Value: string(ws.MessageTypePong)}}})
	}
	var ack Ack
	id := ws.Headers(frame.Headers).GetString(ws.HeaderMessageID)
	if err := json.Unmarshal(frame.Payload, &ack); err != nil || c.acks[id] == nil {
		return errors.New("a frame that acknowledges nothing")
	}
	c.acks[id] <- ack
	delete(c.acks, id)
	return nil
}

func (c *connection) write(frame ws.Frame) error {
	data, err := frame.Marshal()
	if err != nil {
		return err
	}
	return c.socket.WriteMessage(websocket.BinaryMessage, data)
}

// Connected counts the long connections.
func (s *Server) Connected() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.open)
}

// Drop cuts every long connection, with no close frame.
func (s *Server) Drop() {
	s.mu.Lock()
	open := slices.Clone(s.open)
	s.mu.Unlock()
	for _, c := range open {
		_ = c.socket.Close()
		<-c.closed
	}
}

// ErrLost reports an event that found no connection, or lost it before the ack.
var ErrLost = errors.New("the event was not acknowledged")

// Push writes an event to one of the connections, at random, and returns a function that waits for its ack.
func (s *Server) Push(event []byte) func() (Ack, error) {
	s.mu.Lock()
	id, open := s.newID("frame-"), slices.Clone(s.open)
	s.mu.Unlock()
	if len(open) == 0 {
		return func() (Ack, error) { return Ack{}, ErrLost }
	}
	c, acked, began := open[rand.N(len(open))], make(chan Ack, 1), time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.acks[id] = acked
	_ = c.write(ws.Frame{Method: int32(ws.FrameTypeData), Service: 7, Payload: event, Headers: ws.Headers{
		{Key: ws.HeaderType, Value: string(ws.MessageTypeEvent)}, {Key: ws.HeaderMessageID, Value: id},
		{Key: ws.HeaderSum, Value: "1"}, {Key: ws.HeaderSeq, Value: "0"}, {Key: ws.HeaderTraceID, Value: id},
	}}) // after a failure, the connection closes
	return func() (Ack, error) {
		select {
		case ack := <-acked:
			ack.Took = time.Since(began)
			return ack, nil
		case <-c.closed:
			return Ack{}, ErrLost
		}
	}
}
