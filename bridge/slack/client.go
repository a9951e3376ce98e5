package slack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	sdk "github.com/slack-go/slack"

	"amux/bridge/bot"
)

const (
	requestTimeout = time.Minute
	// transferTimeout is for the bytes of a file.
	transferTimeout = 5 * time.Minute
	// How long a call is retried while Slack is throttling it or cannot be reached.
	shortRetry = 5 * time.Second
	longRetry  = 10 * time.Minute
	// maxFailures ends the retries of a call that keeps failing for another reason than its rate.
	maxFailures = 8
)

// A client calls Slack's Web API as one app.
type client struct {
	config             Config
	botToken, appToken string
	web                *sdk.Client
	notBefore          sync.Map // path of a method -> the time.Time that its last Retry-After named
}

func newClient(config Config) (*client, error) {
	c := &client{config: config}
	var botErr, appErr error
	c.botToken, botErr = botToken.read(config.BotTokenEnv)
	c.appToken, appErr = appToken.read(config.AppTokenEnv)
	if err := errors.Join(botErr, appErr); err != nil {
		return nil, fmt.Errorf("the bot %s lacks a token: %w", config.Label(), err)
	}
	c.web = c.newSDK(c.do)
	return c, nil
}

// A doer is the SDK's idea of an HTTP client.
type doer func(*http.Request) (*http.Response, error)

func (do doer) Do(request *http.Request) (*http.Response, error) { return do(request) }

func (c *client) newSDK(do doer) *sdk.Client {
	return sdk.New(c.botToken, sdk.OptionAppLevelToken(c.appToken), sdk.OptionAPIURL(c.config.baseURL()+"/api/"),
		sdk.OptionHTTPClient(do))
}

// do makes a request. After a Retry-After, every call of that method waits, whoever makes it.
func (c *client) do(request *http.Request) (*http.Response, error) {
	method := request.URL.Path
	if until, throttled := c.notBefore.Load(method); throttled {
		select {
		case <-time.After(time.Until(until.(time.Time))):
		case <-request.Context().Done():
			return nil, &url.Error{Op: request.Method, Err: request.Context().Err()}
		}
	}
	web := http.Client{Timeout: transferTimeout}
	if path.Base(path.Dir(method)) == "api" {
		web.Timeout = requestTimeout
	}
	response, err := web.Do(request)
	if err != nil {
		return nil, err
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		c.notBefore.Store(method, time.Now().Add(time.Duration(seconds)*time.Second))
	}
	if path.Base(method) == "chat.postMessage" {
		return refuseTruncated(response)
	}
	return response, nil
}

// refuseTruncated makes an error of a post that Slack has cut short. The SDK drops that warning.
func refuseTruncated(response *http.Response) (*http.Response, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Warning  string
		Metadata sdk.ResponseMetadata `json:"response_metadata"`
	}
	_ = json.Unmarshal(body, &answer) // the SDK reports an answer that is not JSON
	if slices.Contains(append(answer.Metadata.Warnings, strings.Split(answer.Warning, ",")...), "message_truncated") {
		return nil, errors.New("Slack cut the message short")
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// call repeats try for as long as retryFor, while it fails in a way that may pass.
func (c *client) call(ctx context.Context, retryFor time.Duration, try func() error) (last error) {
	failures := 0
	_, _ = backoff.Retry(ctx, func() (nothing struct{}, _ error) { // its error is last, or hides it
		last = c.explain(try())
		if refused, ok := errors.AsType[*apiError](last); ok && refused.wait > 0 {
			return nothing, &backoff.RetryAfterError{Duration: refused.wait}
		}
		if failures++; classify(last) != bot.Temporary || failures == maxFailures {
			return nothing, backoff.Permanent(last)
		}
		return nothing, last
	}, backoff.WithMaxElapsedTime(retryFor))
	return last
}

// get calls a method that reads, and decodes what it can of the answer. The SDK's
// own calls lose a whole thread to one block that they cannot decode.
func (c *client) get(ctx context.Context, method string, query url.Values, answer any) error {
	return c.call(ctx, fetchRetry, func() error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.config.baseURL()+"/api/"+method,
			strings.NewReader(query.Encode()))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Authorization", "Bearer "+c.botToken)
		response, err := c.do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK { // after a 429, do makes the next try wait
			return sdk.StatusCodeError{Code: response.StatusCode}
		}
		body, err := io.ReadAll(response.Body)
		var status sdk.SlackResponse
		if err = cmp.Or(err, json.Unmarshal(body, &status)); err != nil {
			return err
		}
		_ = json.Unmarshal(body, answer)
		return status.Err()
	})
}

// whoAmI checks the bot token.
func (c *client) whoAmI(ctx context.Context) (self sdk.AuthTestResponse, err error) {
	err = c.call(ctx, shortRetry, func() error {
		answer, err := c.web.AuthTestContext(ctx)
		if err != nil {
			return err
		} else if self = *answer; self.UserID == "" {
			return errors.New("the answer names no bot; check base_url")
		}
		return nil
	})
	if classify(err) == bot.BadCredentials {
		err = fmt.Errorf("%s is refused (%w); %s", c.config.BotTokenEnv, err, botToken.remedy())
	}
	return self, err
}
