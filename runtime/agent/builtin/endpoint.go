package builtin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// maxSilence leaves a local model time to load and to read a long prompt.
const maxSilence = 5 * time.Minute

const (
	maxAnswerBytes = 8 << 20 // reasoning included
	maxEventBytes  = maxAnswerBytes + 1<<20
	maxStreamBytes = 256 << 20 // a stream takes some 50 times the size of its text
	maxErrorBytes  = 64 << 10
)

var (
	errSilent  = errors.New("the stream went silent")
	errCut     = errors.New("the answer broke off")
	errEndless = errors.New("the answer is too large")
)

// A request is what a model is sent, in either API.
type request struct {
	messages []message
	tools    []tool
}

func (r request) size() int {
	total := size(r.messages)
	for _, t := range r.tools {
		total += len(encode(t.definition))
	}
	return total
}

// An api is a format of requests and of the events that answer them. Both are
// read as plain JSON, because every service adds fields that it wants back.
type api interface {
	path() string
	body(model string, r request) any
	read(event []byte, into *answer) error
	// adapt changes later requests to avoid a rejection, and reports whether it could.
	adapt(rejection string) bool
}

// enable turns option on if it is off and rejection holds one of words, and reports whether it did.
func enable(option *bool, rejection string, words ...string) bool {
	if *option {
		return false
	}
	*option = slices.ContainsFunc(words, func(word string) bool { return strings.Contains(rejection, word) })
	return *option
}

// An endpoint is an OpenAI-compatible server.
type endpoint struct {
	api         api
	baseURL     string
	keyEnv, key string
	model       string
	silence     time.Duration
	pauses      backoff.BackOff // between tries
}

func newEndpoint(setup Setup) *endpoint {
	e := &endpoint{
		api: &chatAPI{}, baseURL: setup.BaseURL, keyEnv: setup.KeyEnv, key: strings.TrimSpace(os.Getenv(setup.KeyEnv)),
		model: setup.Models[0], silence: maxSilence, pauses: backoff.NewExponentialBackOff(),
	}
	if setup.Responses {
		e.api = &responsesAPI{}
	}
	return e
}

// complete gets one answer, and passes each piece of its visible text to say.
// Unless ctx has ended, its error is a *fault.
func (e *endpoint) complete(ctx context.Context, r request, say func(string)) (*answer, error) {
	call, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(e.silence, func() { cancel(errSilent) })
	defer watchdog.Stop()

	a := &answer{say: say}
	stream, err := e.open(call, r)
	if err == nil {
		defer stream.Close()
		err = e.read(stream, a, func() { watchdog.Reset(e.silence) })
	}
	switch {
	case err == nil:
		return a, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case call.Err() != nil:
		err = context.Cause(call)
	}
	return nil, e.diagnose(err)
}

// open sends r, and again each time that the endpoint rejects an option that can be changed.
func (e *endpoint) open(ctx context.Context, r request) (io.ReadCloser, error) {
	for {
		response, err := e.send(ctx, http.MethodPost, e.api.path(), encode(e.api.body(e.model, r)))
		if err != nil {
			return nil, err
		}
		if response.StatusCode < http.StatusMultipleChoices {
			return http.MaxBytesReader(nil, response.Body, maxStreamBytes), nil
		}
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status is enough without it
		_ = response.Body.Close()
		refused := parseError(body)
		refused.status, refused.retryAfter = response.StatusCode, retryAfter(response.Header.Get("Retry-After"))
		if !isInvalid(refused.status) || !e.api.adapt(refused.raw) {
			return nil, refused
		}
	}
}

func (e *endpoint) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	base, err := url.Parse(e.baseURL)
	if err != nil {
		return nil, err
	}
	r, err := http.NewRequestWithContext(ctx, method, base.JoinPath(path).String(), bytes.NewReader(body)) // keeps a query, such as Azure's api-version
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "text/event-stream, application/json")
	if e.key != "" {
		r.Header.Set("Authorization", "Bearer "+e.key)
	}
	return http.DefaultClient.Do(r)
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil {
		return time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}

// read fills a from a stream of events. It reads on after a finish reason, because usage comes later.
func (e *endpoint) read(stream io.Reader, a *answer, alive func()) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxEventBytes)
	var other []byte // lines that are not events: some servers send an error with status 200
	streamed := false
	for lines.Scan() {
		event, isEvent := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		event = bytes.TrimSpace(event)
		if string(event) == "[DONE]" {
			break
		}
		if !isEvent || len(event) == 0 {
			if !bytes.HasPrefix(event, []byte(":")) && !bytes.HasPrefix(event, []byte("event:")) {
				other = append(other, event[:min(len(event), maxErrorBytes-len(other))]...)
			}
			continue
		}
		streamed = true
		alive()
		if err := e.api.read(event, a); err != nil {
			return err
		}
		if a.size() > maxAnswerBytes {
			return errEndless
		}
	}
	_, overflowed := errors.AsType[*http.MaxBytesError](lines.Err())
	switch {
	case overflowed, errors.Is(lines.Err(), bufio.ErrTooLong):
		return errEndless
	case a.finish != "":
		return a.end()
	case a.unread != nil:
		return a.unread
	case bytes.Contains(other, []byte(`"error"`)), !streamed && len(other) > 0 && lines.Err() == nil:
		return parseError(other)
	}
	return cmp.Or(lines.Err(), errCut)
}
