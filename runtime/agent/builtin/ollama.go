package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"amux/runtime/agent/internal/ollama"
)

// minTokensPerByte is below what any tokenizer makes of ordinary text.
const minTokensPerByte = 1.0 / 6

// checkOllama returns a fault if Ollama may have dropped a part of the request.
//
// Ollama never refuses a long request. It drops whole messages, then the front
// of what is left, and reports the tokens that remain. So the request's real
// length is estimated from the highest rate of tokens to bytes seen so far.
func (s *session) checkOllama(ctx context.Context, r request, a *answer) error {
	if !a.fromOllama || a.usage.Input == nil {
		return nil
	}
	bytes := float64(r.size())
	s.history.tokensPerByte = max(s.history.tokensPerByte, minTokensPerByte)
	if !hasImages(r.messages) { // whose tokens would be counted as the text's
		s.history.tokensPerByte = max(s.history.tokensPerByte, float64(*a.usage.Input)/bytes)
	}
	limit := s.endpoint.ollamaContext(ctx)
	if limit == 0 || s.history.tokensPerByte*bytes < 0.9*float64(limit) { // the rest allows for the estimate's error
		return nil
	}
	excess := int(bytes - 0.85*float64(limit)/s.history.tokensPerByte) // each further try makes Ollama read a whole context
	return &fault{
		rejected: true, tooLong: true, excess: excess,
		problem: fmt.Sprintf("the request is too long for the context of %d tokens that Ollama at %s gives the model %q", limit, s.endpoint.address(), s.endpoint.model),
		advice:  fmt.Sprintf("restart Ollama with OLLAMA_CONTEXT_LENGTH=%d", max(64000, 2*limit)),
	}
}

// ollamaContext returns the context length of the model, which must be loaded, or 0 if Ollama does not say.
func (e *endpoint) ollamaContext(ctx context.Context) int {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	response, err := e.send(ctx, http.MethodGet, ollama.LoadedPath, nil)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	var loaded ollama.Loaded
	_ = json.NewDecoder(io.LimitReader(response.Body, maxErrorBytes)).Decode(&loaded) // a proxy may not serve it
	return loaded.Context(e.model)
}
