package model

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// errBound is another rejection that a correct client gets.
var errBound = errors.New("invalid `signature` in `thinking` block. The block is bound to a different conversation")

const claudesThought = "Let me see, <see>."

// A claude adds Claude's habits to the Messages API. It thinks before each answer, signs the thought
// over everything in front of it, and caches a request up to each block with a cache_control.
type claude struct {
	cache sync.Map // by digest
}

// A claudeRequest has no field that the API lacks.
type claudeRequest struct {
	Model     string
	MaxTokens int `json:"max_tokens"`
	Stream    bool
	Thinking  struct {
		Type    string
		Binding struct {
			Mismatch string `json:"prefix_mismatch_behavior"`
		} `json:"block_binding"`
	}
	Tools, System []object
	Messages      []struct {
		Role    string
		Content []object
	}
}

func (c *claude) read(r *http.Request) (Request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Request{}, err
	}
	var sent claudeRequest
	strict := json.NewDecoder(bytes.NewReader(body))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&sent); err != nil {
		return Request{}, err
	}
	if err := sent.validate(r.Header); err != nil {
		return Request{}, err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	request, err := readMessages(r)
	if err != nil {
		return request, err
	}
	return request, c.walk(sent, &request)
}

func (sent claudeRequest) validate(header http.Header) error {
	switch {
	case header.Get("Anthropic-Version") != "2023-06-01" || sent.MaxTokens <= 0:
		return errors.New("anthropic-version and max_tokens are required")
	case sent.Thinking.Binding.Mismatch != "" && header.Get("Anthropic-Beta") != "thinking-binding-controls-2026-08-01":
		return errors.New("thinking.block_binding: Extra inputs are not permitted")
	case len(sent.Messages)%2 == 0:
		return errors.New("the conversation must begin and end with the user")
	}
	for i, m := range sent.Messages {
		if m.Role != []string{"user", "assistant"}[i%2] || len(m.Content) == 0 {
			return fmt.Errorf("message %d is empty, or out of turn", i)
		}
	}
	n := len(sent.Messages)
	if n > 1 && sent.Messages[n-1].Content[0]["type"] == "tool_result" && sent.Messages[n-2].Content[0]["type"] != "thinking" {
		return errors.New("a tool call came back without its thinking")
	}
	return nil
}

// walk checks each block against those in front of it, and fills in the request's signature and its tokens.
func (c *claude) walk(sent claudeRequest, request *Request) error {
	all := slices.Concat(sent.Tools, sent.System)
	for _, m := range sent.Messages {
		all = append(all, m.Content...)
	}
	front, marked := sha256.New(), []string{}
	for _, block := range all {
		digest := fmt.Sprintf("%x", front.Sum(nil))
		if text, isText := block["text"].(string); isText && strings.TrimSpace(text) == "" {
			return errors.New("a text block is blank")
		}
		if block["type"] == "thinking" {
			if len(block) != 3 || block["thinking"] != claudesThought {
				return fmt.Errorf("a thinking block was changed: %v", block)
			} else if block["signature"] != digest && sent.Thinking.Binding.Mismatch != "drop_block" {
				return errBound
			}
			continue
		}
		plain := maps.Clone(block)
		delete(plain, "cache_control")
		n, _ := io.WriteString(front, encode(plain)) // a hash takes everything
		request.tokens += n / 4
		request.signature = fmt.Sprintf("%x", front.Sum(nil))
		if _, hit := c.cache.Load(request.signature); hit {
			request.Cached = request.tokens
		}
		if block["cache_control"] != nil {
			marked = append(marked, request.signature)
		}
	}
	if len(marked) > 4 {
		return errors.New("a maximum of 4 blocks may be marked for the cache")
	}
	for _, digest := range marked {
		c.cache.Store(digest, true)
	}
	return nil
}
