package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
)

// responsesFormat is OpenAI's Responses API. The endpoint is asked to store
// nothing, so each request carries the whole conversation.
type responsesFormat struct {
	noEncryptedReasoning bool // the endpoint rejected a request for it
	noCacheKey           bool
}

func (*responsesFormat) prepare(r *http.Request, key string) { setBearer(r, key) }

func (*responsesFormat) path() string { return "responses" }

func (p *responsesFormat) adapt(rejection string) bool {
	return enable(&p.noEncryptedReasoning, rejection, "Encrypted content is not supported", `"include"`) ||
		enable(&p.noCacheKey, rejection, "prompt_cache_key")
}

func (p *responsesFormat) body(model string, maxTokens int, r Request) any {
	type offer struct {
		Type   string `json:"type"`
		Strict bool   `json:"strict"` // the default would make every argument required
		Tool
	}
	body := struct {
		Model    string   `json:"model"`
		Tools    []offer  `json:"tools,omitempty"` // first, so that a request begins as the last one did
		Input    []fields `json:"input"`
		Stream   bool     `json:"stream"`
		Store    bool     `json:"store"`
		Include  []string `json:"include,omitempty"`
		Limit    int      `json:"max_output_tokens,omitempty"`
		CacheKey string   `json:"prompt_cache_key,omitempty"`
	}{Model: model, Stream: true, Limit: maxTokens}
	if !p.noCacheKey && len(r.Messages) > 0 { // it sends requests that begin alike to the same cache
		body.CacheKey = digest(r.Messages[0].Content)
	}
	if !p.noEncryptedReasoning {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	for _, t := range r.Tools {
		body.Tools = append(body.Tools, offer{Type: "function", Tool: t})
	}
	for _, m := range r.Messages {
		body.Input = append(body.Input, inputItems(m)...)
	}
	return body
}

func inputItems(m Message) []fields {
	var items []fields
	switch {
	case m.Items != nil:
		return m.Items
	case m.Role == ToolRole:
		return []fields{newItem("function_call_output").with("call_id", m.ToolCallID).with("output", m.Content)}
	case m.Role != AssistantRole:
		return []fields{newItem("message").with("role", m.Role).with("content", m.inputContent())}
	case m.Content != "":
		content := []fields{newItem("output_text").with("text", m.Content)}
		items = append(items, newItem("message").with("role", m.Role).with("content", content))
	}
	for _, call := range m.ToolCalls {
		items = append(items, callItem(newItem("function_call"), call))
	}
	return items
}

func callItem(item fields, call ToolCall) fields {
	return item.with("call_id", call.ID).with("name", call.Function.Name).with("arguments", call.Function.Arguments)
}

type responsesUsage struct {
	Input   lenientInt `json:"input_tokens"`
	Output  lenientInt `json:"output_tokens"`
	Total   lenientInt `json:"total_tokens"`
	Details struct {
		Cached lenientInt `json:"cached_tokens"`
	} `json:"input_tokens_details"`
}

var ollamaResponseID = regexp.MustCompile(`^resp_\d{1,6}$`)

// read takes calls from output_item.done, the only event that every server sends for them.
func (*responsesFormat) read(data []byte, a *partialAnswer) error {
	var event struct {
		Type     string          `json:"type"`
		Delta    json.RawMessage `json:"delta"`
		Item     fields          `json:"item"`
		Error    *apiError       `json:"error"`
		Response struct {
			ID         lenient[string]         `json:"id"`
			Error      *apiError               `json:"error"`
			Incomplete struct{ Reason string } `json:"incomplete_details"`
			Usage      lenient[responsesUsage] `json:"usage"`
		} `json:"response"`
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return err
	}
	if failed := cmp.Or(event.Error, event.Response.Error); failed != nil {
		return failed
	}
	switch event.Type {
	case "error", "response.failed":
		return parseError(data)
	case "response.output_text.delta", "response.refusal.delta":
		a.write(fields{"delta": event.Delta}.text("delta"))
	case "response.output_item.done":
		a.addItem(event.Item)
	case "response.completed", "response.incomplete":
		usage := event.Response.Usage.Value
		a.usage = newUsage(usage.Input, usage.Output, usage.Total, usage.Details.Cached.orZero())
		a.fromOllama = ollamaResponseID.MatchString(event.Response.ID.Value)
		a.finish = "stop"
		if event.Type == "response.incomplete" {
			a.finish = cmp.Or(event.Response.Incomplete.Reason, "aborted")
		}
	default:
		a.pending += len(event.Delta)
	}
	return nil
}

// inputContent is m's content for the Responses API.
func (m Message) inputContent() any {
	if len(m.Images) == 0 {
		return m.text()
	}
	parts := []fields{newItem("input_text").with("text", m.Content)}
	for _, url := range m.Images {
		parts = append(parts, newItem("input_image").with("image_url", url).with("detail", "auto"))
	}
	return parts
}
