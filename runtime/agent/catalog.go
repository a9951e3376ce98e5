package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"amux/runtime/agent/internal/lenient"
	"amux/runtime/agent/internal/ollama"
)

const (
	catalogTimeout  = 10 * time.Second
	maxCatalogBytes = 16 << 20
)

// A listedModel is an item of GET /models.
type listedModel struct {
	ID   string
	Meta struct {
		Context lenient.Int `json:"n_ctx"` // only llama.cpp sends it
	}
}

// OfferedModels returns the sorted names of the models that a built-in agent's endpoint lists.
func (c Config) OfferedModels(ctx context.Context) ([]string, error) {
	var listed struct{ Data []listedModel }
	if err := c.completed().get(ctx, "models", &listed); err != nil {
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

// SameModel reports whether an endpoint that lists a model as listed also knows
// it as name. It allows for Ollama's default tag, and for Gemini's prefix.
func SameModel(listed, name string) bool {
	return ollama.SameModel(listed, name) || listed == "models/"+name
}

// A ContextWindow is how much a server lets a model read at once.
type ContextWindow struct {
	Tokens  int    // 0 if the server does not say
	Setting string // the server's setting that changes it
}

// ContextWindow asks the server behind a built-in agent for a model's context.
// Ollama and llama.cpp tell it, the former only while the model is loaded.
func (l *Local) ContextWindow(ctx context.Context, name, model string) ContextWindow {
	config, err := l.entry(name)
	if err != nil || !config.isBuiltin() {
		return ContextWindow{}
	}
	var listed struct{ Data []listedModel }
	if config.get(ctx, "models", &listed) == nil {
		for _, m := range listed.Data {
			// With one model, llama.cpp answers to any name.
			if tokens := m.Meta.Context.OrZero(); tokens > 0 && (m.ID == model || len(listed.Data) == 1) {
				return ContextWindow{tokens, "--ctx-size"}
			}
		}
	}
	var loaded ollama.Loaded
	if config.get(ctx, ollama.LoadedPath, &loaded) == nil && loaded.Context(model) > 0 {
		return ContextWindow{loaded.Context(model), "OLLAMA_CONTEXT_LENGTH"}
	}
	return ContextWindow{}
}

// get decodes the JSON at a path relative to the base URL.
func (c Config) get(ctx context.Context, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	address, err := url.JoinPath(c.BaseURL, path)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	if key := c.key(); key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s answered %d", path, response.StatusCode)
	}
	return json.NewDecoder(io.LimitReader(response.Body, maxCatalogBytes)).Decode(into)
}
