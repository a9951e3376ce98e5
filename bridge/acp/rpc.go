package acp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"

	"amux/bridge"
	"amux/gitops/refusal"
)

// maxLine is the most bytes in one message. It leaves room for pictures that are refused as too large.
const maxLine = 64 << 20

var errHungUp = errors.New("the editor has hung up")

// A line is one message of the client's, as it came.
type line struct {
	text    []byte
	tooLong bool // text is only its beginning
}

// readLines sends each line of in that is not blank, and returns why there are no more.
func readLines(ctx context.Context, in io.Reader, lines chan<- line) error {
	reader := bufio.NewReader(in)
	for {
		var l line
		for more := true; more; {
			piece, isPrefix, err := reader.ReadLine()
			if errors.Is(err, io.EOF) {
				return errHungUp
			} else if err != nil {
				return fmt.Errorf("read from the editor: %w", err)
			}
			if l.tooLong = l.tooLong || len(l.text)+len(piece) > maxLine; !l.tooLong {
				l.text = append(l.text, piece...)
			}
			more = isPrefix
		}
		if len(bytes.TrimSpace(l.text)) == 0 {
			continue
		}
		select {
		case lines <- l:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// An incoming is a JSON-RPC message from the client.
// Without an ID it is a notification, and without a Method a response.
type incoming struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  json.RawMessage `json:"error"`
}

// parse reads l. With an error it still returns the ID, if one came before the fault.
func (l line) parse() (r incoming, _ error) {
	switch {
	case l.tooLong:
		return incoming{ID: leadingID(l.text)}, reworded(sdk.NewInvalidRequest(nil),
			"That message is longer than %d MiB. Send less.", maxLine>>20)
	case !json.Valid(l.text) || !utf8.Valid(l.text):
		return incoming{ID: leadingID(l.text)}, reworded(sdk.NewParseError(nil),
			"That line is not JSON in UTF-8. Send one JSON-RPC message on each line.")
	case json.Unmarshal(l.text, &r) != nil || r.Method == "" && r.Result == nil && r.Error == nil:
		return r, reworded(sdk.NewInvalidRequest(nil), "That is not a JSON-RPC message. Send one object that has a method.")
	}
	return r, nil
}

// leadingID finds the id of an object whose end is cut off or garbled, so that its sender does not wait for ever.
func leadingID(text []byte) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return nil
	}
	for {
		var value json.RawMessage
		if key, err := decoder.Token(); err != nil || decoder.Decode(&value) != nil {
			return nil
		} else if key == "id" && utf8.Valid(value) {
			return value
		}
	}
}

// call gives a request's parameters to its handler.
func call[P any](ctx context.Context, r incoming, handler func(context.Context, json.RawMessage, P) error) error {
	var params P
	if err := json.Unmarshal(r.Params, &params); err != nil {
		return invalid("The params of %s cannot be read: %.200s", r.Method, err)
	}
	return handler(ctx, r.ID, params)
}

func invalid(format string, args ...any) error {
	return refusal.New(refusal.InvalidRequest, format, args...)
}

func reworded(err *sdk.RequestError, format string, args ...any) *sdk.RequestError {
	err.Message = fmt.Sprintf(format, args...)
	return err
}

// An output writes whole messages, one at a time. A failure to write ends the server.
type output struct {
	mu        sync.Mutex
	w         io.Writer
	fail      context.CancelCauseFunc
	abandoned chan struct{}
}

func newOutput(w io.Writer, fail context.CancelCauseFunc) *output {
	return &output{w: w, fail: fail, abandoned: make(chan struct{})}
}

// abandon ends every wait for the client to read.
func (o *output) abandon() { close(o.abandoned) }

type outgoing struct {
	Version string            `json:"jsonrpc"`
	ID      *json.RawMessage  `json:"id,omitempty"`
	Method  string            `json:"method,omitempty"`
	Params  any               `json:"params,omitempty"`
	Result  any               `json:"result,omitempty"`
	Error   *sdk.RequestError `json:"error,omitempty"`
}

func (o *output) send(m outgoing) (err error) {
	m.Version = "2.0"
	written := make(chan error, 1)
	go func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		written <- json.NewEncoder(o.w).Encode(m)
	}()
	select {
	case err = <-written:
	case <-o.abandoned:
		err = errHungUp
	}
	if errors.Is(err, syscall.EPIPE) {
		err = errHungUp
	}
	if err != nil {
		o.fail(err)
	}
	return err
}

func (o *output) answer(id json.RawMessage, result any) {
	_ = o.send(outgoing{ID: &id, Result: result})
}

// refuse answers with an error. A refusal's code goes in its data.
func (o *output) refuse(id json.RawMessage, err error) {
	answer, isProtocol := errors.AsType[*sdk.RequestError](err)
	if !isProtocol {
		code, kind := refusal.From(err).Code, sdk.NewInvalidParams
		if code == refusal.Failed {
			kind = sdk.NewInternalError
		}
		answer = reworded(kind(map[string]refusal.Code{"code": code}), "%s", bridge.English.Explain(err))
	}
	_ = o.send(outgoing{ID: &id, Error: answer})
}

func (o *output) update(session sdk.SessionId, u sdk.SessionUpdate) error {
	return o.send(outgoing{Method: sdk.ClientMethodSessionUpdate, Params: sdk.SessionNotification{SessionId: session, Update: u}})
}
