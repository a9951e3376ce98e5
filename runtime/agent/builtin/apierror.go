package builtin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"amux/runtime/agent/internal/lenient"
	"amux/skills/shorten"
)

// An apiError is a failure that the endpoint reported, as a response or inside a stream.
type apiError struct {
	status     int // 0 if a stream gave none
	message    string
	raw        string // all that was said, codes included
	retryAfter time.Duration
}

func (e *apiError) Error() string { return e.message }

// UnmarshalJSON reads the value of an "error" field: an object, or only a string.
func (e *apiError) UnmarshalJSON(data []byte) error {
	var said, metadata fields
	_ = json.Unmarshal(data, &said)
	_ = json.Unmarshal(said["metadata"], &metadata) // OpenRouter quotes its provider there
	e.raw = shorten.Prefix(string(data[:min(len(data), maxErrorBytes)]), maxErrorBytes)
	e.message = cmp.Or(strings.TrimSuffix(said.text("message")+": "+metadata.text("raw"), ": "), e.raw)
	if code := lenient.ParseInt(said["code"]).OrZero(); 400 <= code && code < 600 {
		e.status = code
	}
	return nil
}

// parseError reads a body that reports a failure, in JSON or not.
func parseError(body []byte) *apiError {
	var wrapped struct{ Error *apiError }
	if json.Unmarshal(bytes.Trim(body, "[] \r\n"), &wrapped) != nil || wrapped.Error == nil { // Gemini sends a list of one
		wrapped.Error = &apiError{}
		_ = wrapped.Error.UnmarshalJSON(body)
	}
	return wrapped.Error
}
