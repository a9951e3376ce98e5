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
	"github.com/sashabaranov/go-openai"
)

const (
	maxRetryAfter  = 2 * time.Minute // nobody waits longer for a chat's answer
	maxDetailBytes = 240
)

// A fault is a failed model call, in words for the user.
type fault struct {
	message  string
	passing  bool          // another try may work
	wait     time.Duration // before that try, if the endpoint said
	rejected bool          // the endpoint objects to what it was sent
	tooLong  bool          // and in particular to its length
}

func (f *fault) Error() string { return f.message }

// Unwrap tells backoff how long to wait.
func (f *fault) Unwrap() error {
	if f.wait <= 0 {
		return nil
	}
	return &backoff.RetryAfterError{Duration: f.wait}
}

// Endpoints agree on no code for these, only roughly on the words.
var (
	saysTooLong = regexp.MustCompile(`(?i)context.(length|window|size)|too (long|large)|too many tokens|token limit|maximum (number of tokens|prompt length)|(input|prompt) (length|token count)|超长`)
	saysNoModel = regexp.MustCompile(`(?i)model.*(not.found|not exist)|(unknown|invalid|no such) model|not a valid model|模型不存在`)
	saysNoQuota = regexp.MustCompile(`insufficient_quota`)
)

func (e *endpoint) diagnose(err error) *fault {
	status, detail, code := 0, err.Error(), ""
	if refused, ok := errors.AsType[*openai.RequestError](err); ok {
		status, detail = refused.HTTPStatusCode, string(refused.Body)
	} else if refused, ok := errors.AsType[*openai.APIError](err); ok {
		status, detail, code = refused.HTTPStatusCode, refused.Message, fmt.Sprint(refused.Code, " ", refused.Type)
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		detail = failed.Err.Error()
	}
	said, detail := code+" "+detail, e.quote(detail)
	f := &fault{}
	say := func(format string, args ...any) {
		f.message = "the model endpoint " + e.address() + " " + fmt.Sprintf(format, args...)
	}
	switch busy := status == http.StatusTooManyRequests || status == http.StatusRequestTimeout; {
	case errors.Is(err, errSilent):
		say("sent nothing for %v; try again", e.silence)
	case isUnreachable(err):
		say("cannot be reached (%s); start it, or correct base_url in config.yaml or OPENAI_BASE_URL", detail)
	case status == http.StatusUnauthorized: // its words are left out: they often hold a part of the key
		say("%s", e.keyAdvice())
	case status == http.StatusForbidden:
		say("denied access (%s); check that the key%s may use the model %q", detail, e.keyPlace(), e.model)
	case status == http.StatusPaymentRequired, saysNoQuota.MatchString(said):
		say("says that the account is out of credit (%s); top it up, or use another key%s", detail, e.keyPlace())
	case busy && e.retryAfter > maxRetryAfter:
		say("is busy (%s); try again in %v", detail, e.retryAfter.Round(time.Second))
	case !busy && (status == http.StatusRequestEntityTooLarge || saysTooLong.MatchString(said)):
		f.rejected, f.tooLong = true, true
		say("finds the request too long for the model %q (%s); send less, or choose a model with a larger context", e.model, detail)
	case saysNoModel.MatchString(said):
		say("has no model %q (%s); correct models in config.yaml, or AMUX_MODEL", e.model, detail)
	case status == http.StatusNotFound:
		say("answered 404 (%s); check that base_url ends in /v1 and that the model %q exists", detail, e.model)
	case status == 0:
		f.passing = true
		say("gave no complete answer (%s); try again, and check that it serves OpenAI's chat API", detail)
	case busy, status >= http.StatusInternalServerError:
		f.passing, f.wait = true, min(e.retryAfter, maxRetryAfter)
		say("keeps answering %d (%s); try again later", status, detail)
	default:
		f.rejected = true
		say("rejected the request with %d (%s); put the message another way, or choose another model", status, detail)
	}
	return f
}

func isUnreachable(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial" || errors.Is(err, syscall.ECONNREFUSED)
}

func (e *endpoint) keyAdvice() string {
	switch {
	case e.keyEnv == "":
		return "needs a key (401); put it in a variable, and name that in the agent's api_key_env in config.yaml"
	case e.key == "":
		return fmt.Sprintf("needs a key (401), but %s is not set; set it and start amux again", e.keyEnv)
	}
	return fmt.Sprintf("rejected the key in %s (401); set it to a valid key and start amux again", e.keyEnv)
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
	return clip(strings.Join(strings.Fields(text), " "), maxDetailBytes)
}
