package builtin

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"amux/skills/shorten"
)

const (
	maxRetryAfter  = 2 * time.Minute // nobody waits longer for a chat's answer
	maxDetailBytes = 240
)

// A fault is a failed model call, in words for the user.
type fault struct {
	problem   string
	advice    string        // what to do about it
	cause     string        // as in Failure
	passing   bool          // another try may work
	throttled bool          // and it is worth waiting for a limit per minute to reset
	wait      time.Duration // before that try, if the endpoint said
	rejected  bool          // the endpoint objects to what it was sent
	tooLong   bool          // and in particular to its length
	excess    int           // by about this many bytes, if that is known
}

func (f *fault) Error() string {
	switch {
	case f.tooLong:
		return f.problem + "; send less, or " + f.advice
	case f.rejected:
		return f.problem + "; put the message another way, or " + f.advice
	}
	return f.problem + "; " + f.advice
}

// Unwrap tells backoff how long to wait.
func (f *fault) Unwrap() error {
	if f.wait <= 0 {
		return nil
	}
	return &backoff.RetryAfterError{Duration: f.wait}
}

// Endpoints agree on no code for these, only roughly on the words.
var (
	saysOverflow  = regexp.MustCompile(`(?i)context.(length|window|size)|too many tokens|maximum (number of tokens|prompt length)|(input|prompt) (length|token count|is too long)|exceeds? max (message tokens|length)|超长`)
	saysTooLong   = regexp.MustCompile(`(?i)too (long|large)|token limit`) // an overflow only if the request was called invalid
	saysTimeout   = regexp.MustCompile(`(?i)(took|taking|takes|waited) too long|timed? ?out`)
	saysNoModel   = regexp.MustCompile(`(?i)model.*(not.found|not exist)|(unknown|invalid|no such) model|not a valid model|supported API model names|模型不存在`)
	saysNoCredit  = regexp.MustCompile(`(?i)insufficient.(quota|balance)|arrearage|credit balance is too low|余额不足`)
	saysBadKey    = regexp.MustCompile(`(?i)API.key.(not valid|invalid|expired)|(invalid|incorrect|pass a valid) API.key`) // Gemini and xAI, with status 400
	saysResponses = regexp.MustCompile(`(?i)\bv1/responses\b|\bresponses API\b`)
	saysThrottled = regexp.MustCompile(`#token-limit|Allocated quota exceeded|Throttling`) // DashScope, with OpenAI's code for no credit
)

// isInvalid reports whether a status blames the content of the request.
func isInvalid(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
}

func isOverflow(status int, said string) bool {
	return status == http.StatusRequestEntityTooLarge || status <= http.StatusInternalServerError && saysOverflow.MatchString(said) ||
		isInvalid(status) && saysTooLong.MatchString(said) && !saysTimeout.MatchString(said)
}

func (e *endpoint) diagnose(err error) *fault {
	refused := &apiError{message: err.Error()}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		refused.message = failed.Err.Error() // without the URL, which may hold a credential
	} else if reported, ok := errors.AsType[*apiError](err); ok {
		refused = reported
	}
	status, said, detail := refused.status, refused.raw+" "+refused.message, e.quote(refused.message)
	f := &fault{}
	say := func(format string, args ...any) {
		f.problem = "the model endpoint " + e.address() + " " + fmt.Sprintf(format, args...)
	}
	advise := func(format string, args ...any) { f.advice = fmt.Sprintf(format, args...) }
	_, usesChat := e.api.(*chatAPI)
	switch busy := status == http.StatusTooManyRequests || status == http.StatusRequestTimeout; {
	case errors.Is(err, errSilent):
		say("sent nothing for %v", e.silence)
		advise("try again")
	case errors.Is(err, errEndless):
		say("sent an answer of over %d MiB, so it was stopped", maxAnswerBytes>>20)
		advise("ask for less, or choose another model")
	case isUnreachable(err):
		f.cause = WrongEntry
		say("cannot be reached (%s)", detail)
		advise("start it, or correct base_url in config.yaml or OPENAI_BASE_URL")
	case status == http.StatusUnauthorized, isInvalid(status) && saysBadKey.MatchString(said): // its words are left out: they often hold a part of the key
		problem, advice := e.keyFault(status)
		f.cause, f.advice = WrongEntry, advice
		say("%s", problem)
	case status == http.StatusForbidden:
		say("denied access (%s)", detail)
		advise("check that the key%s may use the model %q", e.keyPlace(), e.model)
	case status == http.StatusPaymentRequired, saysNoCredit.MatchString(said) && !saysThrottled.MatchString(said):
		say("says that the account is out of credit (%s)", detail)
		advise("top it up, or use another key%s", e.keyPlace())
	case busy && refused.retryAfter > maxRetryAfter:
		say("is busy (%s)", detail)
		advise("try again in %v", refused.retryAfter.Round(time.Second))
	case !busy && isOverflow(status, said):
		f.rejected, f.tooLong = true, true
		say("finds the request too long for the model %q (%s)", e.model, detail)
		advise("choose a model with a larger context")
	case usesChat && (isInvalid(status) || status == http.StatusNotFound) && saysResponses.MatchString(said):
		f.cause = WrongAPI
		say("wants the Responses API for the model %q (%s)", e.model, detail)
		advise("set api: responses for the agent in config.yaml")
	case saysNoModel.MatchString(said):
		f.cause = WrongEntry
		say("has no model %q (%s)", e.model, detail)
		advise("correct models in config.yaml, or AMUX_MODEL")
	case status == http.StatusNotFound:
		f.cause = WrongEntry
		say("answered 404 (%s)", detail)
		advise("check that base_url is the address that /%s follows, often ending in /v1, and that the model %q exists", e.api.path(), e.model)
	case status == 0:
		f.passing = true
		say("gave no complete answer (%s)", detail)
		advise("try again, and check that it serves OpenAI's /%s", e.api.path())
	case busy, status >= http.StatusInternalServerError:
		f.passing, f.wait = true, min(refused.retryAfter, maxRetryAfter)
		f.throttled = status == http.StatusTooManyRequests && f.wait <= 15*time.Second // after longer waits, the usual tries are enough
		say("keeps answering %d (%s)", status, detail)
		advise("try again later")
	default:
		f.rejected, f.cause = true, WrongEntry
		say("rejected the request with %d (%s)", status, detail)
		advise("choose another model")
	}
	return f
}

func isUnreachable(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial" || errors.Is(err, syscall.ECONNREFUSED)
}

func (e *endpoint) keyFault(status int) (problem, advice string) {
	switch {
	case e.keyEnv == "":
		return fmt.Sprintf("needs a key (%d)", status), "put it in a variable, and name that in the agent's api_key_env in config.yaml"
	case e.key == "":
		return fmt.Sprintf("needs a key (%d), but %s is not set", status, e.keyEnv), "set it and start amux again"
	}
	return fmt.Sprintf("rejected the key in %s (%d)", e.keyEnv, status), "set it to a valid key and start amux again"
}

func (e *endpoint) keyPlace() string {
	if e.keyEnv == "" {
		return ""
	}
	return " in " + e.keyEnv
}

// address leaves out the parts of the URL that may hold a credential.
func (e *endpoint) address() string {
	u, err := url.Parse(e.baseURL)
	if err != nil {
		return "in base_url"
	}
	return u.Scheme + "://" + u.Host
}

// quote makes the endpoint's words fit for a message: without the key, short and on one line.
func (e *endpoint) quote(text string) string {
	if e.key != "" {
		text = strings.ReplaceAll(text, e.key, "***")
	}
	return shorten.Bytes(strings.Join(strings.Fields(text), " "), maxDetailBytes, "…")
}
