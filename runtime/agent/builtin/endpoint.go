package builtin

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/sashabaranov/go-openai"

	"amux/runtime/agent/internal/wire"
)

// maxSilence leaves a local model time to load and to read a long prompt.
const maxSilence = 5 * time.Minute

const maxResponseBytes = 256 << 20 // a stream takes some 50 times the size of its text

var (
	errSilent = errors.New("the stream went silent")
	errCut    = errors.New("the answer broke off")
)

// An endpoint is an OpenAI-compatible API.
type endpoint struct {
	baseURL     string
	keyEnv, key string
	model       string
	silence     time.Duration
	pauses      backoff.BackOff // between tries

	client     *openai.Client
	retryAfter time.Duration // as the last response asked
}

func newEndpoint(setup wire.Setup) *endpoint {
	e := &endpoint{
		baseURL: setup.BaseURL, keyEnv: setup.KeyEnv, key: strings.TrimSpace(os.Getenv(setup.KeyEnv)),
		model: setup.Models[0], silence: maxSilence, pauses: backoff.NewExponentialBackOff(),
	}
	config := openai.DefaultConfig(e.key)
	config.BaseURL, config.HTTPClient = e.baseURL, e
	config.EmptyMessagesLimit = math.MaxUint // it counts keep-alive comments; silence is the limit here
	e.client = openai.NewClientWithConfig(config)
	return e
}

// Do implements openai.HTTPDoer, to see the Retry-After that the library's errors leave out.
func (e *endpoint) Do(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	header := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(header, 64); err == nil {
		e.retryAfter = time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	} else if date, err := http.ParseTime(header); err == nil {
		e.retryAfter = time.Until(date)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxResponseBytes)
	return response, nil
}

// complete makes one call, and passes each piece of the answer's text to say.
// Unless ctx has ended, its error is a *fault.
func (e *endpoint) complete(ctx context.Context, request openai.ChatCompletionRequest, say func(string)) (*answer, error) {
	call, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(e.silence, func() { cancel(errSilent) })
	defer watchdog.Stop()

	request.Model, e.retryAfter = e.model, 0
	answer, err := e.stream(call, request, func(text string) {
		watchdog.Reset(e.silence)
		say(text)
	})
	switch {
	case err == nil:
		return answer, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case call.Err() != nil:
		err = context.Cause(call)
	}
	return nil, e.diagnose(err)
}

func (e *endpoint) stream(ctx context.Context, request openai.ChatCompletionRequest, heard func(text string)) (*answer, error) {
	stream, err := e.client.CreateChatCompletionStream(ctx, request)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	a := &answer{}
	for {
		chunk, err := stream.Recv()
		switch {
		case err == nil: // read on after a finish reason too: some endpoints give one with each call
			if len(chunk.Choices) > 0 {
				heard(a.add(chunk.Choices[0]))
			}
		case a.finish != "" && a.finish != "error": // the latter is how gateways report their upstream's failure
			return a, nil
		case errors.Is(err, io.EOF):
			return nil, errCut
		default:
			return nil, err
		}
	}
}
