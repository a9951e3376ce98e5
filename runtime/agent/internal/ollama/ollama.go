// Package ollama reads what Ollama says beside its OpenAI-compatible API.
package ollama

import (
	"strings"

	"amux/runtime/agent/internal/lenient"
)

// LoadedPath is where Ollama serves Loaded, relative to its /v1.
const LoadedPath = "../api/ps"

// Loaded lists the models that Ollama has in memory.
type Loaded struct {
	Models []struct {
		Name    string      `json:"name"`
		Context lenient.Int `json:"context_length"`
	} `json:"models"`
}

// Context returns a model's context in tokens, or 0 if it is not loaded.
func (l Loaded) Context(model string) int {
	for _, m := range l.Models {
		if SameModel(m.Name, model) {
			return m.Context.OrZero()
		}
	}
	return 0
}

// SameModel reports whether name means the listed model. Ollama ignores case, and adds a default tag.
func SameModel(listed, name string) bool {
	return strings.EqualFold(listed, name) || strings.EqualFold(listed, name+":latest")
}
