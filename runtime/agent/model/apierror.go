package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"time"

	"amux/skills/shorten"
)

// An apiError is a failure that the endpoint reported, as a response or inside a stream.
type apiError struct {
	status     int // 0 if a stream gave none, and no name that stands for one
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
	if code := parseInt(said["code"]).orZero(); 400 <= code && code < 600 {
		e.status = code
	}
	if e.status == 0 && saysRateLimit.MatchString(e.raw) {
		e.status = http.StatusTooManyRequests
	}
	e.status = cmp.Or(e.status, statuses[said.text("code")], statuses[said.text("type")])
	e.retryAfter = waitIn(e.message)
	return nil
}

// statuses are what OpenAI's and Anthropic's names for errors stand for. Inside a stream, there is only the name.
var statuses = map[string]int{
	"invalid_request_error":     http.StatusBadRequest,
	"invalid_prompt":            http.StatusBadRequest,
	"invalid_encrypted_content": http.StatusBadRequest,
	"authentication_error":      http.StatusUnauthorized,
	"invalid_api_key":           http.StatusUnauthorized,
	"billing_error":             http.StatusPaymentRequired,
	"permission_error":          http.StatusForbidden,
	"not_found_error":           http.StatusNotFound,
	"request_too_large":         http.StatusRequestEntityTooLarge,
	"api_error":                 http.StatusInternalServerError,
	"timeout_error":             http.StatusGatewayTimeout,
	"overloaded_error":          statusOverloaded,
}

// statusOverloaded is Anthropic's own status.
const statusOverloaded = 529

var (
	saysRateLimit = regexp.MustCompile(`(?i)rate.?limit|too.many.requests|throttl`)
	saysWait      = regexp.MustCompile(`(?i)(?:try again|retry) (?:in|after) ((?:[\d.]+ ?(?:ms|h|m|s))+)`)
)

// minStatedWait is the shortest wait that is taken from an error's words. A shorter one holds only if
// nobody else uses the key, and would spend all the tries within a moment.
const minStatedWait = 5 * time.Second

// waitIn reads words such as "try again in 1m2.5s" or "retry after 20 seconds". It returns 0 if there are none.
func waitIn(message string) time.Duration {
	if found := saysWait.FindStringSubmatch(message); found != nil {
		if wait, _ := time.ParseDuration(strings.ReplaceAll(found[1], " ", "")); wait >= minStatedWait {
			return wait
		}
	}
	return 0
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
