package slack

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdk "github.com/slack-go/slack"

	"amux/bridge/bot"
)

// An apiError is a call that Slack refused or never answered. Its text holds no token.
type apiError struct {
	text    string
	code    string // Slack's word for it, if it gave one
	failure bot.Failure
	wait    time.Duration // how long Slack asks the caller to wait
}

func (e *apiError) Error() string { return e.text }

func classify(err error) bot.Failure {
	if refused, ok := errors.AsType[*apiError](err); ok {
		return refused.failure
	}
	return bot.Refused
}

func hasCode(err error, code string) bool {
	refused, ok := errors.AsType[*apiError](err)
	return ok && refused.code == code
}

const inviteRemedy = "invite the bot to the channel"

// codes holds what is known of Slack's error codes. Any other is bot.Refused.
var codes = map[string]struct {
	failure bot.Failure
	remedy  string
}{
	"invalid_auth":           {failure: bot.BadCredentials},
	"not_authed":             {failure: bot.BadCredentials},
	"account_inactive":       {failure: bot.BadCredentials},
	"token_revoked":          {failure: bot.BadCredentials},
	"token_expired":          {failure: bot.BadCredentials},
	"not_allowed_token_type": {failure: bot.BadCredentials},

	"ratelimited":         {failure: bot.Temporary},
	"rate_limited":        {failure: bot.Temporary},
	"internal_error":      {failure: bot.Temporary},
	"fatal_error":         {failure: bot.Temporary},
	"service_unavailable": {failure: bot.Temporary},
	"request_timeout":     {failure: bot.Temporary},

	"thread_not_found":        {failure: bot.TargetGone},
	"cannot_reply_to_message": {failure: bot.TargetGone},

	"channel_not_found":     {bot.ChatBlocked, inviteRemedy},
	"not_in_channel":        {bot.ChatBlocked, inviteRemedy},
	"is_archived":           {bot.ChatBlocked, "the channel is archived"},
	"restricted_action":     {bot.ChatBlocked, "the workspace does not let the bot post there"},
	"messages_tab_disabled": {bot.ChatBlocked, "turn on the Messages Tab on the app's App Home page"},
}

// explain turns an error of the SDK's into an *apiError.
func (c *client) explain(err error) error {
	if err == nil {
		return nil
	}
	e := &apiError{text: err.Error()}
	if refused, ok := errors.AsType[sdk.SlackErrorResponse](err); ok {
		known := codes[refused.Err]
		if refused.Needed != "" {
			known.remedy = "add the scope " + refused.Needed + ", and reinstall the app"
		}
		e.code, e.failure, e.text = refused.Err, known.failure, strings.TrimSuffix("Slack answered "+refused.Err+": "+known.remedy, ": ")
	} else if limited, ok := errors.AsType[*sdk.RateLimitedError](err); ok {
		e.failure, e.wait = bot.Temporary, max(limited.RetryAfter, time.Second)
	} else if status, ok := errors.AsType[sdk.StatusCodeError](err); ok {
		e.text = fmt.Sprintf("Slack answered HTTP %d", status.Code)
		if status.Code == http.StatusTooManyRequests || status.Code >= http.StatusInternalServerError {
			e.failure = bot.Temporary
		}
	} else if unreachable, ok := errors.AsType[*url.Error](err); ok {
		e.failure, e.text = bot.Temporary, "Slack cannot be reached: "+unreachable.Err.Error()
	} else if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		e.text = "Slack's answer is not JSON; check base_url"
	}
	e.text = strings.NewReplacer(c.botToken, "[secret]", c.appToken, "[secret]").Replace(e.text)
	return e
}
