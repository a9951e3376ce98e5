package model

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
	"strconv"
	"strings"
	"time"
)

const (
	maxAnswerBytes = 8 << 20 // reasoning included
	maxEventBytes  = maxAnswerBytes + 1<<20
	maxStreamBytes = 256 << 20 // a stream takes some 50 times the size of its text
	maxErrorBytes  = 64 << 10
	maxRedirects   = 10
)

var (
	errSilent  = errors.New("the stream went silent")
	errCut     = errors.New("the answer broke off")
	errEndless = errors.New("the answer is too large")
)

// try calls the model once, and passes each piece of its visible text to say.
// Unless ctx has ended, its error is a *Fault.
func (c *Client) try(ctx context.Context, r Request, say func(string)) (*partialAnswer, error) {
	call, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(c.silence, func() { cancel(errSilent) })
	defer watchdog.Stop()

	a := &partialAnswer{say: say}
	stream, err := c.open(call, r)
	if err == nil {
		defer stream.Close()
		err = c.read(stream, a, func() { watchdog.Reset(c.silence) })
	}
	switch {
	case err == nil:
		return a, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case call.Err() != nil:
		err = context.Cause(call)
	}
	return nil, c.diagnose(err)
}

// open sends r, and again each time that the endpoint rejects an option that can be changed.
func (c *Client) open(ctx context.Context, r Request) (io.ReadCloser, error) {
	for {
		response, err := c.send(ctx, http.MethodPost, c.format.path(), c.body(r))
		if err != nil {
			return nil, err
		}
		if response.StatusCode < http.StatusMultipleChoices {
			return http.MaxBytesReader(nil, response.Body, maxStreamBytes), nil
		}
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status is enough without it
		_ = response.Body.Close()
		refused := parseError(body)
		refused.status = response.StatusCode
		refused.retryAfter = cmp.Or(retryAfter(response.Header.Get("Retry-After")), refused.retryAfter)
		if !isInvalid(refused.status) || !c.format.adapt(refused.raw) {
			return nil, refused
		}
	}
}

func (c *Client) body(r Request) []byte { return encode(c.format.body(c.Model, c.MaxOutputTokens, r)) }

func (c *Client) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	base, err := url.Parse(c.BaseURL)
	if err != nil {
		return nil, err
	}
	if c.API == AnthropicAPI && !strings.HasSuffix(strings.TrimRight(base.Path, "/"), "/v1") {
		base = base.JoinPath("v1")
	}
	address := base.JoinPath(path).String() // keeps a query, such as Azure's api-version
	r, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		r.Header.Set("Content-Type", "application/json")
		r.Header.Set("Accept", "text/event-stream, application/json")
	}
	c.format.prepare(r, c.Key)
	return httpClient.Do(r)
}

// httpClient keeps Anthropic's key from another host that a redirect leads to, as net/http does for Authorization.
var httpClient = &http.Client{CheckRedirect: func(r *http.Request, via []*http.Request) error {
	if r.URL.Host != via[0].URL.Host {
		r.Header.Del(anthropicKeyHeader)
	}
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	return nil
}}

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
func (c *Client) read(stream io.Reader, a *partialAnswer, alive func()) error {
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
		if err := c.format.read(event, a); err != nil {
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
