package model

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	catalogTimeout  = 10 * time.Second
	maxCatalogBytes = 16 << 20
)

// A listedModel is an item of GET /models.
type listedModel struct {
	ID   string
	Meta struct {
		Context lenientInt `json:"n_ctx"` // only llama.cpp sends it
	}
}

// OfferedModels returns the sorted names of the models that the endpoint lists.
func (c *Client) OfferedModels(ctx context.Context) ([]string, error) {
	var listed struct{ Data []listedModel }
	if err := c.get(ctx, catalogTimeout, "models", &listed); err != nil {
		return nil, err
	}
	var names []string
	for _, model := range listed.Data {
		if model.ID != "" {
			names = append(names, model.ID)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// SameName reports whether an endpoint that lists a model as listed also knows
// it as name. It allows for Ollama's default tag, and for Gemini's prefix.
func SameName(listed, name string) bool {
	return sameToOllama(listed, name) || listed == "models/"+name
}

// A ContextWindow is how much a server lets a model read at once.
type ContextWindow struct {
	Tokens  int    // 0 if the server does not say
	Setting string // the server's setting that changes it
}

// ContextWindow asks the server for the model's context.
// Ollama and llama.cpp tell it, the former only while the model is loaded.
func (c *Client) ContextWindow(ctx context.Context) ContextWindow {
	var listed struct{ Data []listedModel }
	if c.get(ctx, catalogTimeout, "models", &listed) == nil {
		for _, m := range listed.Data {
			// With one model, llama.cpp answers to any name.
			if tokens := m.Meta.Context.orZero(); tokens > 0 && (m.ID == c.Model || len(listed.Data) == 1) {
				return ContextWindow{tokens, "--ctx-size"}
			}
		}
	}
	if tokens := c.ollamaContext(ctx, catalogTimeout); tokens > 0 {
		return ContextWindow{tokens, "OLLAMA_CONTEXT_LENGTH"}
	}
	return ContextWindow{}
}

// get decodes the JSON at a path relative to the base URL.
func (c *Client) get(ctx context.Context, timeout time.Duration, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := c.send(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s answered %d", path, response.StatusCode)
	}
	return json.NewDecoder(io.LimitReader(response.Body, maxCatalogBytes)).Decode(into)
}

// minTokensPerByte is below what any tokenizer makes of ordinary text.
const minTokensPerByte = 1.0 / 6

// checkOllama returns a Fault if Ollama may have dropped a part of the request.
//
// Ollama never refuses a long request. It drops whole messages, then the front
// of what is left, and reports the tokens that remain. So the request's real
// length is estimated from the highest rate of tokens to bytes seen so far.
func (c *Client) checkOllama(ctx context.Context, r Request, a *partialAnswer) error {
	if !a.fromOllama || a.usage.Input == nil {
		return nil
	}
	bytes := float64(r.size())
	rate := max(*r.TokensPerByte, minTokensPerByte)
	if !HasImages(r.Messages) { // whose tokens would be counted as the text's
		rate = max(rate, float64(*a.usage.Input)/bytes)
	}
	*r.TokensPerByte = rate
	limit := c.ollamaContext(ctx, 30*time.Second)
	if limit == 0 || rate*bytes < 0.9*float64(limit) { // the rest allows for the estimate's error
		return nil
	}
	excess := int(bytes - 0.85*float64(limit)/rate) // each further try makes Ollama read a whole context
	return &Fault{
		Rejected: true, TooLong: true, Excess: excess,
		Problem: fmt.Sprintf("the request is too long for the context of %d tokens that Ollama at %s gives the model %q",
			limit, c.address(), c.Model),
		Advice: fmt.Sprintf("restart Ollama with OLLAMA_CONTEXT_LENGTH=%d", max(64000, 2*limit)),
	}
}

// ollamaContext returns the model's context in tokens, or 0 if it is not loaded or Ollama does not say.
func (c *Client) ollamaContext(ctx context.Context, timeout time.Duration) int {
	var loaded struct {
		Models []struct {
			Name    string     `json:"name"`
			Context lenientInt `json:"context_length"`
		} `json:"models"`
	}
	_ = c.get(ctx, timeout, "../api/ps", &loaded) // it is beside /v1, and a proxy may not serve it
	for _, m := range loaded.Models {
		if sameToOllama(m.Name, c.Model) {
			return m.Context.orZero()
		}
	}
	return 0
}

// sameToOllama reports whether name means the listed model. Ollama ignores case, and adds a default tag.
func sameToOllama(listed, name string) bool {
	return strings.EqualFold(listed, name) || strings.EqualFold(listed, name+":latest")
}
