package model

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

// A Fault is a failed model call, in words for the user.
type Fault struct {
	Problem  string
	Advice   string // what to do about it
	Cause    string // WrongEntry, WrongAPI or empty
	Rejected bool   // the endpoint objects to what it was sent
	TooLong  bool   // and in particular to its length
	Excess   int    // by about this many bytes, if that is known

	passing   bool          // another try may work
	throttled bool          // and it is worth waiting for a limit per minute to reset
	wait      time.Duration // before that try, if the endpoint said
	mayBeEcho bool          // a try WithoutEchoes may work
	said      string        // all of the endpoint's words, which may hold a secret
}

// The causes of a Fault that the agent's entry in config.yaml may mend.
const (
	WrongEntry = "wrong_entry"
	WrongAPI   = "wrong_api"
)

func (f *Fault) Error() string {
	switch {
	case f.TooLong:
		return f.Problem + "; send less, or " + f.Advice
	case f.Rejected:
		return f.Problem + "; put the message another way, or " + f.Advice
	}
	return f.Problem + "; " + f.Advice
}

// Unwrap tells backoff how long to wait.
func (f *Fault) Unwrap() error {
	if f.wait <= 0 {
		return nil
	}
	return &backoff.RetryAfterError{Duration: f.wait}
}

// Endpoints agree on no code for these, only roughly on the words.
var (
	saysOverflow = regexp.MustCompile(`(?i)context.(length|window|size)|too many tokens|maximum (number of tokens|prompt length)|` +
		`(input|prompt) (length|token count|is too long)|exceeds? max (message tokens|length)|超长`)
	saysTooLong = regexp.MustCompile(`(?i)too (long|large)|token limit`) // an overflow only if the request was called invalid
	saysTimeout = regexp.MustCompile(`(?i)(took|taking|takes|waited) too long|timed? ?out`)
	saysNoModel = regexp.MustCompile(`(?i)model.*(not.found|not exist)|(unknown|invalid|no such) model|` +
		`not a valid model|supported API model names|模型不存在|not_found_error.*"model: `)
	saysNoCredit = regexp.MustCompile(`(?i)insufficient.(quota|balance)|arrearage|credit balance is too low|余额不足|` +
		`specified API usage limits|spend_limit_reached`)
	// Gemini and xAI say this with status 400.
	saysBadKey    = regexp.MustCompile(`(?i)API.key.(not valid|invalid|expired)|(invalid|incorrect|pass a valid) API.key`)
	saysResponses = regexp.MustCompile(`(?i)\bv1/responses\b|\bresponses API\b`)
	// OpenAI says this with 429, of a request that is larger than a whole minute's allowance.
	saysNeverFits   = regexp.MustCompile(`(?i)request too large`)
	saysOutputLimit = regexp.MustCompile(`\bmax_(completion_|output_)?tokens\b`)
	// DashScope says this with OpenAI's code for no credit.
	saysThrottled = regexp.MustCompile(`#token-limit|Allocated quota exceeded|Throttling`)
)

// isInvalid reports whether a status blames the content of the request.
func isInvalid(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
}

func isOverflow(status int, said string) bool {
	return status == http.StatusRequestEntityTooLarge ||
		status <= http.StatusInternalServerError && saysOverflow.MatchString(said) ||
		isInvalid(status) && saysTooLong.MatchString(said) && !saysTimeout.MatchString(said)
}

func (c *Client) diagnose(err error) *Fault {
	refused := &apiError{message: err.Error()}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		refused.message = failed.Err.Error() // without the URL, which may hold a credential
	} else if reported, ok := errors.AsType[*apiError](err); ok {
		refused = reported
	}
	status, said, detail := refused.status, refused.raw+" "+refused.message, c.quote(refused.message)
	f := &Fault{said: said}
	say := func(format string, args ...any) {
		f.Problem = "the model endpoint " + c.address() + " " + fmt.Sprintf(format, args...)
	}
	advise := func(format string, args ...any) { f.Advice = fmt.Sprintf(format, args...) }
	_, usesChat := c.format.(*chatFormat)
	switch busy := status == http.StatusTooManyRequests || status == http.StatusRequestTimeout; {
	case errors.Is(err, errSilent):
		say("sent nothing for %v", c.silence)
		advise("try again")
	case errors.Is(err, errEndless):
		say("sent an answer of over %d MiB, so it was stopped", maxAnswerBytes>>20)
		advise("ask for less, or choose another model")
	case isUnreachable(err):
		f.Cause = WrongEntry
		say("cannot be reached (%s)", detail)
		advise("start it, or correct base_url in config.yaml or OPENAI_BASE_URL")
	case status == http.StatusUnauthorized, isInvalid(status) && saysBadKey.MatchString(said):
		// Its words are left out: they often hold a part of the key.
		problem, advice := c.keyFault(status)
		f.Cause, f.Advice = WrongEntry, advice
		say("%s", problem)
	case status == http.StatusForbidden:
		say("denied access (%s)", detail)
		advise("check that the key%s may use the model %q", c.keyPlace(), c.Model)
	case status == http.StatusPaymentRequired, saysNoCredit.MatchString(said) && !saysThrottled.MatchString(said):
		say("says that the account is out of credit (%s)", detail)
		advise("top it up, or use another key%s", c.keyPlace())
	case busy && saysNeverFits.MatchString(said):
		f.Rejected, f.TooLong = true, true
		say("finds the request too long for the account's rate limit (%s)", detail)
		advise("have that limit raised, or choose another model")
	case c.MaxOutputTokens > 0 && isInvalid(status) && saysOutputLimit.MatchString(said) && !saysOverflow.MatchString(said):
		say("does not let the model %q write %d tokens (%s)", c.Model, c.MaxOutputTokens, detail)
		advise("lower max_output_tokens for the agent in config.yaml, or remove it")
	case busy && refused.retryAfter > maxRetryAfter:
		say("is busy (%s)", detail)
		advise("try again in %v", refused.retryAfter.Round(time.Second))
	case !busy && isOverflow(status, said):
		f.Rejected, f.TooLong = true, true
		say("finds the request too long for the model %q (%s)", c.Model, detail)
		advise("choose a model with a larger context")
		if c.MaxOutputTokens > 0 { // some services set that much of the context aside
			f.Advice += ", or lower max_output_tokens"
		}
	case usesChat && (isInvalid(status) || status == http.StatusNotFound) && saysResponses.MatchString(said):
		f.Cause = WrongAPI
		say("wants the Responses API for the model %q (%s)", c.Model, detail)
		advise("set api: responses for the agent in config.yaml")
	case saysNoModel.MatchString(said):
		f.Cause = WrongEntry
		say("has no model %q (%s)", c.Model, detail)
		advise("correct models in config.yaml, or AMUX_MODEL")
	case status == http.StatusNotFound:
		f.Cause, f.mayBeEcho = WrongEntry, strings.Contains(said, "Item with id")
		say("answered 404 (%s)", detail)
		follows := "/" + c.format.path() + " follows, often ending in /v1"
		if c.API == AnthropicAPI {
			follows = "/v1/messages follows"
		}
		advise("check that base_url is the address that %s, and that the model %q exists", follows, c.Model)
	case status == 0:
		f.passing = true
		say("gave no complete answer (%s)", detail)
		vendor := "OpenAI"
		if c.API == AnthropicAPI {
			vendor = "Anthropic"
		}
		advise("try again, and check that it serves %s's /%s", vendor, c.format.path())
	case busy, status >= http.StatusInternalServerError:
		f.passing, f.wait = true, min(refused.retryAfter, maxRetryAfter)
		// After longer waits, the usual tries are enough.
		f.throttled = (status == http.StatusTooManyRequests || status == statusOverloaded) && f.wait <= 15*time.Second
		say("keeps answering %d (%s)", status, detail)
		advise("try again later")
	default:
		f.Rejected, f.Cause, f.mayBeEcho = true, WrongEntry, true
		say("rejected the request with %d (%s)", status, detail)
		advise("choose another model")
	}
	return f
}

func isUnreachable(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial" || errors.Is(err, syscall.ECONNREFUSED)
}

func (c *Client) keyFault(status int) (problem, advice string) {
	switch {
	case c.KeyEnv == "":
		return fmt.Sprintf("needs a key (%d)", status), "put it in a variable, and name that in the agent's api_key_env in config.yaml"
	case c.Key == "":
		return fmt.Sprintf("needs a key (%d), but %s is not set", status, c.KeyEnv), "set it and start amux again"
	}
	return fmt.Sprintf("rejected the key in %s (%d)", c.KeyEnv, status), "set it to a valid key and start amux again"
}

func (c *Client) keyPlace() string {
	if c.KeyEnv == "" {
		return ""
	}
	return " in " + c.KeyEnv
}

// address leaves out the parts of the URL that may hold a credential.
func (c *Client) address() string {
	u, err := url.Parse(c.BaseURL)
	if err != nil {
		return "in base_url"
	}
	return u.Scheme + "://" + u.Host
}

// quote makes the endpoint's words fit for a message: without the key, short and on one line.
func (c *Client) quote(text string) string {
	if c.Key != "" {
		text = strings.ReplaceAll(text, c.Key, "***")
	}
	return shorten.Bytes(strings.Join(strings.Fields(text), " "), maxDetailBytes, "…")
}

var saysImages = regexp.MustCompile(`(?i)image|vision|multimodal`)

// MayBeAboutImages reports whether a request might succeed without its pictures.
// Endpoints refuse them with 400, 404, 413 or 500, and not all of them say why.
func MayBeAboutImages(err error) bool {
	fault, ok := errors.AsType[*Fault](err)
	return ok && (fault.Rejected || saysImages.MatchString(fault.Problem))
}
