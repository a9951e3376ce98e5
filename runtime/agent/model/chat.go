package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// chatFormat is OpenAI's chat completions API. Its fields are what the endpoint
// has asked for by rejecting a request.
type chatFormat struct {
	reasoningOff   bool
	noUsage        bool
	needsReasoning bool
	noCache        bool
	newLimitName   bool // max_completion_tokens

	sentReasoning bool // in the latest request
}

func (*chatFormat) prepare(r *http.Request, key string) { setBearer(r, key) }

func (*chatFormat) path() string { return "chat/completions" }

func (c *chatFormat) adapt(rejection string) bool {
	return enable(&c.reasoningOff, rejection, "reasoning_effort") ||
		enable(&c.noUsage, rejection, "stream_options", "include_usage") ||
		enable(&c.noCache, rejection, "cache_control") ||
		enable(&c.newLimitName, rejection, "max_completion_tokens") ||
		!c.sentReasoning && enable(&c.needsReasoning, rejection, reasoningField)
}

func (c *chatFormat) body(model string, maxTokens int, r Request) any {
	type offer struct {
		Type     string `json:"type"`
		Function Tool   `json:"function"`
	}
	body := struct {
		Model    string          `json:"model"`
		Tools    []offer         `json:"tools,omitempty"` // first, so that a request begins as the last one did
		Messages []fields        `json:"messages"`
		Stream   bool            `json:"stream"`
		Options  json.RawMessage `json:"stream_options,omitempty"`
		Effort   string          `json:"reasoning_effort,omitempty"`
		Cache    json.RawMessage `json:"cache_control,omitempty"`
		Limit    int             `json:"max_tokens,omitempty"`
		NewLimit int             `json:"max_completion_tokens,omitempty"`
	}{Model: model, Stream: true, Limit: maxTokens}
	if c.newLimitName {
		body.Limit, body.NewLimit = 0, maxTokens
	}
	if !c.noCache && strings.Contains(strings.ToLower(model), "claude") { // other models cache unasked
		body.Cache = cacheMark
	}
	if !c.noUsage {
		body.Options = json.RawMessage(`{"include_usage":true}`)
	}
	if c.reasoningOff {
		body.Effort = "none"
	}
	for _, t := range r.Tools {
		body.Tools = append(body.Tools, offer{"function", t})
	}
	// DeepSeek wants the field on every answer, even an empty one.
	reasons := c.needsReasoning || slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Reasoning != nil })
	c.sentReasoning = reasons
	for _, m := range r.Messages {
		sent := m.Extra.with("role", m.Role).with("content", m.chatContent())
		if reasons && m.Role == AssistantRole {
			sent[reasoningField] = encode(cmp.Or(m.Reasoning, new("")))
		}
		if m.ToolCallID != "" {
			sent["tool_call_id"] = encode(m.ToolCallID)
		}
		var calls []fields
		for _, call := range m.ToolCalls {
			calls = append(calls, call.Extra.with("id", call.ID).with("type", "function").with("function", call.Function))
		}
		if calls != nil {
			sent["tool_calls"] = encode(calls)
		}
		body.Messages = append(body.Messages, sent)
	}
	return body
}

type chatUsage struct {
	Input   lenientInt `json:"prompt_tokens"`
	Output  lenientInt `json:"completion_tokens"`
	Total   lenientInt `json:"total_tokens"`
	Hits    lenientInt `json:"prompt_cache_hit_tokens"` // DeepSeek's name for Details.Cached
	Cached  lenientInt `json:"cached_tokens"`           // Moonshot's
	Read    lenientInt `json:"cache_read_input_tokens"` // that of gateways to Claude
	Details struct {
		Cached lenientInt `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

func (*chatFormat) read(event []byte, a *partialAnswer) error {
	var chunk struct {
		Error       *apiError           `json:"error"`
		Fingerprint lenient[string]     `json:"system_fingerprint"`
		Usage       *lenient[chatUsage] `json:"usage"`
		Choices     []struct {
			Delta  fields              `json:"delta"`
			Finish lenient[string]     `json:"finish_reason"`
			Usage  *lenient[chatUsage] `json:"usage"` // Moonshot puts it here
			Error  *apiError           `json:"error"`
		} `json:"choices"`
	}
	if err := json.Unmarshal(event, &chunk); err != nil {
		return err
	}
	a.fromOllama = a.fromOllama || chunk.Fingerprint.Value == "fp_ollama"
	for _, choice := range chunk.Choices[:min(len(chunk.Choices), 1)] {
		chunk.Error, chunk.Usage = cmp.Or(chunk.Error, choice.Error), cmp.Or(chunk.Usage, choice.Usage)
		if choice.Finish.Value != "null" {
			a.finish = cmp.Or(choice.Finish.Value, a.finish)
		}
		if err := readDelta(choice.Delta, a); err != nil {
			return err
		}
	}
	if chunk.Usage != nil && chunk.Usage.Value.Input.orNil() != nil {
		u := chunk.Usage.Value
		cached := max(u.Details.Cached.orZero(), u.Hits.orZero(), u.Cached.orZero(), u.Read.orZero())
		a.usage = newUsage(u.Input, u.Output, u.Total, cached)
	}
	if chunk.Error != nil && !blankError.MatchString(chunk.Error.raw) {
		return chunk.Error
	}
	if a.unread = nil; len(chunk.Choices) == 0 && chunk.Usage == nil && saysSomething.Match(event) {
		a.unread = parseError(event)
	}
	return nil
}

var (
	// Some gateways put an error with nothing in it in every chunk.
	blankError = regexp.MustCompile(`^(?:""|false|0|\{(?:\s*"\w+"\s*:\s*(?:""|null|0)\s*,?)*\s*\})$`)
	// Others report a failure under a key of their own.
	saysSomething = regexp.MustCompile(`"(?:\w*(?:message|msg)|detail)"\s*:\s*"[^"]`)
)

// contentOf returns a delta's text. Mistral and Databricks send a list of parts, in which the others are reasoning.
func contentOf(delta fields) string {
	var parts []fields
	if raw := delta["content"]; len(raw) == 0 || raw[0] != '[' || json.Unmarshal(raw, &parts) != nil {
		return delta.text("content")
	}
	var text strings.Builder
	for _, part := range parts {
		if part.text("type") == "text" {
			text.WriteString(part.text("text"))
		}
	}
	return text.String()
}

func readDelta(delta fields, a *partialAnswer) error {
	a.write(contentOf(delta) + delta.text("refusal"))
	var pieces []fields
	if calls := delta["tool_calls"]; calls != nil {
		if err := json.Unmarshal(calls, &pieces); err != nil {
			return err
		}
	}
	for _, sent := range pieces {
		piece := callPiece{id: sent.text("id"), index: parseInt(sent["index"]).orNil(), extra: sent} // the index is often missing
		var called fields
		_ = json.Unmarshal(sent["function"], &called) // a call without one is answered with an error
		piece.Name, piece.Arguments = called.text("name"), called.text("arguments")
		if raw := called["arguments"]; len(raw) > 0 && raw[0] == '{' {
			piece.Arguments = string(raw)
		}
		for _, known := range []string{"id", "index", "type", "function"} {
			delete(sent, known)
		}
		a.addCall(piece)
	}
	for _, known := range []string{"role", "content", "refusal", "tool_calls"} {
		delete(delta, known)
	}
	a.addFields(delta)
	return nil
}

// chatContent is m's content for the chat API.
func (m Message) chatContent() any {
	if len(m.Images) == 0 {
		return m.text()
	}
	parts := []fields{newItem("text").with("text", m.Content)}
	for _, url := range m.Images {
		parts = append(parts, newItem("image_url").with("image_url", fields{"url": encode(url)}))
	}
	return parts
}
