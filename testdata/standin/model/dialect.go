package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/sashabaranov/go-openai"
)

// A Dialect is one service's additions to its API: what it sends, and
// what it rejects a request for. The zero Dialect adds nothing.
type Dialect struct {
	lead       []object // deltas that begin each answer
	callFields object   // added to each tool call, which then comes whole and without an index
	check      func(rawRequest) error
	claude     bool // the Messages API has Claude's habits
}

type rawRequest struct {
	Effort   string `json:"reasoning_effort"`
	Messages []struct {
		Role      string
		Reasoning *string `json:"reasoning_content"`
		Details   any     `json:"reasoning_details"`
		Calls     []struct {
			Extra any `json:"extra_content"`
		} `json:"tool_calls"`
	}
}

// errReasoningEffort is a rejection that a correct client gets, since only it reveals the rule.
var errReasoningEffort = errors.New("function tools with reasoning_effort are not supported; use /v1/responses or set reasoning_effort to 'none'")

var signature = object{"google": object{"thought_signature": "c2lnbmVk"}}

// Dialects follow each service's documentation.
var Dialects = map[string]Dialect{
	"anthropic": {claude: true},
	"deepseek": {
		lead: []object{{"reasoning_content": "Let me "}, {"reasoning_content": "see."}},
		check: func(r rawRequest) error {
			for _, m := range r.Messages {
				if m.Role == "assistant" && (m.Reasoning == nil || len(m.Calls) > 0 && *m.Reasoning != "Let me see.") {
					return errors.New("the reasoning in thinking mode must be passed back")
				}
			}
			return nil
		},
	},
	"openai": {check: func(r rawRequest) error {
		if r.Effort != "none" {
			return errReasoningEffort
		}
		return nil
	}},
	"gemini": {
		callFields: object{"extra_content": signature},
		check: func(r rawRequest) error {
			for _, m := range r.Messages {
				if len(m.Calls) > 0 && encode(m.Calls[0].Extra) != encode(signature) {
					return errors.New("a function call is missing a thought_signature")
				}
			}
			return nil
		},
	},
	"openrouter": {
		lead: []object{
			{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": "Let me "}}},
			{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": "see.", "signature": "c2ln"}}},
			{"reasoning_details": []object{{"type": "reasoning.encrypted", "index": 1, "data": "ZGF0YQ"}}},
		},
		check: func(r rawRequest) error {
			const want = `[{"index":0,"signature":"c2ln","text":"Let me see.","type":"reasoning.text"},{"data":"ZGF0YQ","index":1,"type":"reasoning.encrypted"}]`
			for _, m := range r.Messages {
				if len(m.Calls) > 0 && encode(m.Details) != want {
					return fmt.Errorf("the reasoning blocks were changed: %s", encode(m.Details))
				}
			}
			return nil
		},
	},
}

func (d Dialect) read(r *http.Request) (Request, error) {
	body, err := io.ReadAll(r.Body)
	var raw rawRequest
	if err == nil {
		err = json.Unmarshal(body, &raw)
	}
	if err == nil && d.check != nil {
		err = d.check(raw)
	}
	if err != nil {
		return Request{}, err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return readCompletion(r)
}

func (d Dialect) stream(m Move, w http.ResponseWriter, request Request) {
	deltas := slices.Clone(d.lead)
	if d.callFields != nil && len(m.Calls) > 0 {
		for _, call := range m.Calls {
			whole := object{"id": "", "type": "function", "function": call}
			maps.Copy(whole, d.callFields)
			deltas = append(deltas, object{"tool_calls": []object{whole}})
		}
		m.Calls, m.Finish = nil, openai.FinishReasonStop
	}
	for _, delta := range deltas {
		_, _ = fmt.Fprintf(w, ": keep-alive\n\ndata: %s\n\n", encode(object{"choices": []object{{"delta": delta}}}))
	}
	m.streamCompletion(w, request)
}

type object = map[string]any
