package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
)

// An echo is what a service sent beside an answer's text and calls, and is sent back: reasoning,
// signatures, fields of its own. Most services demand theirs. But one may refuse it later, after a
// change of tools, account or model, and would then refuse every request of the conversation.

// WithoutEchoes returns a copy of messages that has only their text, pictures and calls.
func WithoutEchoes(messages []Message) []Message {
	messages = slices.Clone(messages)
	for i := range messages {
		m := &messages[i]
		m.Reasoning, m.Extra, m.Items, m.Blocks, m.ToolCalls = nil, nil, nil, nil, slices.Clone(m.ToolCalls)
		for j := range m.ToolCalls {
			m.ToolCalls[j].Extra = nil
		}
	}
	return messages
}

// askWithoutEchoes repeats a request that failed with refused. If that is no help, the error is still refused.
func (c *Client) askWithoutEchoes(ctx context.Context, r Request, listener Listener, refused *Fault) (Answer, error) {
	bare := r
	bare.Messages = WithoutEchoes(r.Messages)
	if bytes.Equal(c.body(r), c.body(bare)) {
		return Answer{}, refused
	}
	answer, err := c.retry(ctx, bare, listener)
	if again, ok := errors.AsType[*Fault](err); ok && again.mayBeEcho {
		return Answer{}, refused
	} else if err != nil {
		return Answer{}, err
	}
	if saysUnknownField.MatchString(refused.said) {
		c.unwanted = append(c.unwanted, word.FindAllString(refused.said, -1)...)
	}
	answer.EchoesRefused = true
	return answer, nil
}

var (
	saysUnknownField = regexp.MustCompile(`(?i)unsupported|unknown|unrecognized|unexpected|not (supported|permitted|allowed)`)
	word             = regexp.MustCompile(`\w+`)
)

// dropUnwanted removes from a new answer the fields that the endpoint has refused by name.
func (c *Client) dropUnwanted(m *Message) {
	unwanted := func(name string, _ json.RawMessage) bool { return slices.Contains(c.unwanted, name) }
	maps.DeleteFunc(m.Extra, unwanted)
	for _, call := range m.ToolCalls {
		maps.DeleteFunc(call.Extra, unwanted)
	}
	if unwanted(reasoningField, nil) {
		m.Reasoning = nil
	}
}
