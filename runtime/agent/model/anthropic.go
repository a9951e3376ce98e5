package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// defaultMaxTokens is the limit on an answer where the user has set none, since the Messages API demands one.
const defaultMaxTokens = 32000

// anthropicKeyHeader carries the key. net/http does not know that it is a secret.
const anthropicKeyHeader = "X-Api-Key"

// cacheMark asks Claude to cache the request up to the block that has it.
var cacheMark = json.RawMessage(`{"type":"ephemeral"}`)

// anthropicFormat is Anthropic's Messages API. Its fields are what the endpoint
// has asked for by rejecting a request.
type anthropicFormat struct {
	modelMaxTokens int // the model's own limit, if it is below defaultMaxTokens
	noCache        bool
	// Claude refuses its own thinking once anything in front of it has changed, unless it is told to drop such blocks.
	dropStale       bool
	cannotDropStale bool // as behind a gateway that does not pass the option on
}

func (f *anthropicFormat) prepare(r *http.Request, key string) {
	r.Header.Set("Anthropic-Version", "2023-06-01")
	if key != "" {
		r.Header.Set(anthropicKeyHeader, key)
	}
	if f.dropsStale() {
		r.Header.Set("Anthropic-Beta", "thinking-binding-controls-2026-08-01")
	}
	if strings.HasSuffix(r.URL.Path, "/models") && r.URL.RawQuery == "" {
		r.URL.RawQuery = "limit=1000" // or it lists 20
	}
}

func (f *anthropicFormat) dropsStale() bool { return f.dropStale && !f.cannotDropStale }

func (*anthropicFormat) path() string { return "messages" }

func (f *anthropicFormat) adapt(rejection string) bool {
	return f.dropStale && enable(&f.cannotDropStale, rejection, "block_binding", "anthropic-beta", "adaptive") ||
		enable(&f.dropStale, rejection, "bound to a different conversation") ||
		enable(&f.noCache, rejection, "cache_control") ||
		f.learnMaxTokens(rejection)
}

var tokenCount = regexp.MustCompile(`\b\d{4,5}\b`)

// learnMaxTokens reads a model's limit from words such as "max_tokens: 32000 > 8192".
func (f *anthropicFormat) learnMaxTokens(rejection string) bool {
	if f.modelMaxTokens != 0 || !saysOutputLimit.MatchString(rejection) || saysOverflow.MatchString(rejection) {
		return false
	}
	for _, digits := range tokenCount.FindAllString(rejection, -1) {
		if n, _ := strconv.Atoi(digits); n < defaultMaxTokens {
			f.modelMaxTokens = max(f.modelMaxTokens, n)
		}
	}
	return f.modelMaxTokens != 0
}

type anthropicMessage struct {
	Role    string   `json:"role"`
	Content []fields `json:"content"`
}

func (f *anthropicFormat) body(model string, maxTokens int, r Request) any {
	type offer struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Schema      json.RawMessage `json:"input_schema"`
	}
	body := struct {
		Model     string             `json:"model"`
		MaxTokens int                `json:"max_tokens"`
		Stream    bool               `json:"stream"`
		Thinking  json.RawMessage    `json:"thinking,omitempty"` // without it, the model thinks if that is its default
		Tools     []offer            `json:"tools,omitempty"`
		System    []fields           `json:"system,omitempty"`
		Messages  []anthropicMessage `json:"messages"`
	}{Model: model, MaxTokens: cmp.Or(maxTokens, f.modelMaxTokens, defaultMaxTokens), Stream: true}
	if f.dropsStale() {
		body.Thinking = json.RawMessage(`{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}}`)
	}
	for _, t := range r.Tools {
		body.Tools = append(body.Tools, offer{t.Name, t.Description, t.Parameters})
	}
	body.System, body.Messages = anthropicMessages(r.Messages)
	if f.noCache {
		return body
	}
	// The instructions serve other conversations too. The last message is cached for the next request,
	// and the user's message before it is where the previous request ended.
	markLast(body.System)
	for _, m := range body.Messages[max(len(body.Messages)-3, 0):] {
		if m.Role == UserRole {
			markLast(m.Content)
		}
	}
	return body
}

func markLast(blocks []fields) {
	if last := len(blocks) - 1; last >= 0 {
		blocks[last] = blocks[last].with("cache_control", cacheMark)
	}
}

// anthropicMessages puts a conversation into blocks. Tool results are the user's, and roles alternate.
func anthropicMessages(conversation []Message) (system []fields, messages []anthropicMessage) {
	ids := callIDs{}
	for _, m := range conversation {
		role, blocks := UserRole, []fields(nil)
		switch m.Role {
		case SystemRole:
			system = append(system, textBlocks(m.Content)...)
		case AssistantRole:
			role, blocks = AssistantRole, m.answerBlocks(ids)
		case ToolRole:
			blocks = []fields{newItem("tool_result").with("tool_use_id", ids.latest(m.ToolCallID)).with("content", m.Content)}
		default:
			if blocks = append(imageBlocks(m.Images), textBlocks(m.text())...); len(blocks) == 0 {
				blocks = textBlocks("(empty message)")
			}
		}
		if last := len(messages) - 1; last >= 0 && messages[last].Role == role {
			messages[last].Content = append(messages[last].Content, blocks...)
		} else if len(blocks) > 0 {
			messages = append(messages, anthropicMessage{role, blocks})
		}
	}
	return system, messages
}

// textBlocks returns none for blank text, which the API refuses.
func textBlocks(text string) []fields {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return []fields{newItem("text").with("text", text)}
}

func imageBlocks(dataURLs []string) (blocks []fields) {
	for _, url := range dataURLs {
		mediaType, data, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
		source := newItem("base64").with("media_type", mediaType).with("data", data)
		blocks = append(blocks, newItem("image").with("source", source))
	}
	return blocks
}

// answerBlocks returns an answer as it came, or else as its text and its calls.
func (m Message) answerBlocks(ids callIDs) (blocks []fields) {
	if strings.TrimSpace(m.Content) == "" && len(m.ToolCalls) == 0 {
		return nil // thinking alone is no message
	}
	given, calls := m.Blocks, m.ToolCalls
	if given == nil {
		given = append(textBlocks(m.Content), slices.Repeat([]fields{newItem("tool_use")}, len(calls))...)
	}
	for _, block := range given {
		switch kind := block.text("type"); {
		case kind == "text":
			blocks = append(blocks, textBlocks(block.text("text"))...)
		case kind != "tool_use":
			blocks = append(blocks, block)
		case len(calls) > 0:
			called := calls[0].Function
			block = block.with("id", ids.next(calls[0].ID)).with("name", called.Name)
			blocks, calls = append(blocks, block.with("input", json.RawMessage(called.Arguments))), calls[1:]
		}
	}
	return blocks
}

// callIDs counts the uses of each id in a conversation. The API wants them unique and plain,
// and those that other services gave may be neither.
type callIDs map[string]int

var notInID = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

func (ids callIDs) next(given string) string {
	ids[given]++
	return ids.latest(given)
}

func (ids callIDs) latest(given string) string {
	if ids[given] > 1 || notInID.MatchString(given) {
		return fmt.Sprintf("call_%s_%d", digest(given), ids[given])
	}
	return given
}
