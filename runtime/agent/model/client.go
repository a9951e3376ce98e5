// Package model is the built-in agent's client of a model service. Client.Ask sends a conversation
// and streams the answer back. It retries what may pass, hides reasoning, and words each failure
// for the user. The package knows nothing of ACP, and of a tool only its description.
//
// Each API is a format, in a file of its own, with an entry in formats.
package model

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	maxTries          = 5  // for one answer
	maxThrottledTries = 12 // the pauses between them add up to about a minute

	// maxSilence leaves a local model time to load and to read a long prompt.
	maxSilence = 5 * time.Minute
)

// An API is the protocol that an endpoint speaks, by its name in config.yaml.
type API string

// The APIs.
const (
	ChatAPI      API = "chat"      // POST /chat/completions
	ResponsesAPI API = "responses" // POST /responses
	AnthropicAPI API = "anthropic" // POST /v1/messages
)

var formats = map[API]func() format{
	ChatAPI:      func() format { return &chatFormat{} },
	ResponsesAPI: func() format { return &responsesFormat{} },
	AnthropicAPI: func() format { return &anthropicFormat{} },
}

// Known reports whether a Client can speak a.
func (a API) Known() bool { return formats[a] != nil }

// A format writes an API's requests, and reads the events that answer them. Both are
// handled as plain JSON, because every service adds fields that it wants back.
type format interface {
	// prepare adds the key, which may be empty, and whatever else the API wants outside the body.
	prepare(r *http.Request, key string)
	path() string
	// body takes 0 for no limit on the answer's tokens.
	body(model string, maxTokens int, r Request) any
	read(event []byte, into *partialAnswer) error
	// adapt changes later requests to avoid a rejection, and reports whether it could.
	adapt(rejection string) bool
}

func setBearer(r *http.Request, key string) {
	if key != "" {
		r.Header.Set("Authorization", "Bearer "+key)
	}
}

// enable turns option on if it is off and rejection holds one of words, and reports whether it did.
func enable(option *bool, rejection string, words ...string) bool {
	if *option {
		return false
	}
	*option = slices.ContainsFunc(words, func(word string) bool { return strings.Contains(rejection, word) })
	return *option
}

// An Endpoint says where a model service is, and how to speak to it.
type Endpoint struct {
	API     API // ChatAPI, unless it is another that is Known
	BaseURL string
	Key     string
	KeyEnv  string // the variable that Key came from, for advice to the user

	MaxOutputTokens int // for one answer, thinking included; 0 for the default
}

// A Client talks to one Endpoint, and remembers the options that it has rejected. It makes one
// call at a time, and its fields may be changed between calls.
type Client struct {
	Endpoint
	Model  string
	Pauses backoff.BackOff // between tries

	format   format
	silence  time.Duration
	unwanted []string // the words with which the endpoint refused a field of its own answers
}

// NewClient returns a Client that asks the named model. It sends nothing yet.
func NewClient(endpoint Endpoint, model string) *Client {
	if !endpoint.API.Known() {
		endpoint.API = ChatAPI
	}
	return &Client{
		Endpoint: endpoint, Model: model, Pauses: backoff.NewExponentialBackOff(),
		format: formats[endpoint.API](), silence: maxSilence,
	}
}

// A Request is what a model is sent, in any API.
type Request struct {
	Messages []Message
	Tools    []Tool
	// TokensPerByte is the highest rate that Ollama has reported in this conversation. Ask
	// raises it, and the caller keeps it for the next Request. It must not be nil.
	TokensPerByte *float64
}

func (r Request) size() int {
	total := Size(r.Messages)
	for _, t := range r.Tools {
		total += len(encode(t))
	}
	return total
}

// A Tool is what the model is told of something that it may call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

// A Listener follows one Ask through its tries.
type Listener interface {
	// BeforeTry comes before each call of the model. Its error ends the Ask.
	BeforeTry() error
	// Rewind says that the reply is about to be said from its beginning.
	Rewind()
	// Say gets the next piece of the reply, which holds no reasoning.
	Say(piece string)
	// Used gets the tokens of each call that the model answered.
	Used(Usage)
}

// Ask gets one answer, and repeats r for as long as its failures may pass.
// The error is a *Fault, unless it is that of ctx or of the Listener.
func (c *Client) Ask(ctx context.Context, r Request, listener Listener) (Answer, error) {
	answer, err := c.retry(ctx, r, listener)
	if refused, ok := errors.AsType[*Fault](err); ok && refused.mayBeEcho {
		answer, err = c.askWithoutEchoes(ctx, r, listener, refused)
	}
	c.dropUnwanted(&answer.Message)
	return answer, err
}

func (c *Client) retry(ctx context.Context, r Request, listener Listener) (Answer, error) {
	tries := 0
	return backoff.Retry(ctx, func() (Answer, error) {
		if err := listener.BeforeTry(); err != nil {
			return Answer{}, backoff.Permanent(err)
		}
		tries++
		listener.Rewind()
		a, err := c.try(ctx, r, listener.Say)
		if err == nil {
			listener.Used(a.usage)
			err = c.checkOllama(ctx, r, a)
		}
		if err != nil {
			if fault, ok := errors.AsType[*Fault](err); !ok || !fault.passing || !fault.throttled && tries >= maxTries {
				err = backoff.Permanent(err)
			}
			return Answer{}, err
		}
		if reply, found := afterUnopenedThought(a.text.String()); found {
			listener.Rewind()
			listener.Say(reply)
		}
		return a.whole(), nil
	}, backoff.WithMaxTries(maxThrottledTries), backoff.WithMaxElapsedTime(0), backoff.WithBackOff(c.Pauses))
}
