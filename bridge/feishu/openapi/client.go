// Package openapi speaks to Feishu's Open Platform through its Go SDK: the few
// REST calls that a bot needs, and the long connection that brings it events.
package openapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"
	"github.com/rs/zerolog"
)

// The base URLs of the two brands. An app belongs to one of them.
const (
	FeishuURL = "https://open.feishu.cn"
	LarkURL   = "https://open.larksuite.com"
)

const (
	// MaxAnswer is the most that is read of an answer that is not a file. A page of the longest messages fits.
	MaxAnswer = 8 << 20

	requestTimeout = 30 * time.Second
	// transferTimeout is for a request that carries a file, either way.
	transferTimeout = 5 * time.Minute
	// tokenMargin is how long before its expiry a token is replaced.
	tokenMargin = 3 * time.Minute
)

// An App is a self-built app's credentials, and the platform that issued them.
type App struct{ ID, Secret, BaseURL string }

// A Client makes the calls of one app. It is safe for concurrent use.
type Client struct {
	app App
	sdk *larkcore.Config
	log zerolog.Logger

	// The token is cached here, because the SDK's cache is shared by the process and keeps a token that Feishu has rejected.
	mu      sync.Mutex
	token   string
	renewAt time.Time
}

// New returns a Client. It makes no call.
func New(app App, log zerolog.Logger) *Client {
	return &Client{app: app, log: log, sdk: &larkcore.Config{
		BaseUrl: app.BaseURL, AppId: app.ID, AppSecret: app.Secret, AppType: larkcore.AppTypeSelfBuilt,
		HttpClient:   boundedClient{},
		Serializable: &larkcore.DefaultSerialization{},
		Logger:       sdkLog{log},
	}}
}

// Authenticate checks that Feishu issues a token for the app's credentials.
func (c *Client) Authenticate(ctx context.Context) error {
	return retry(ctx, shortRetry, func() error {
		_, err := c.validToken(ctx, "")
		return err
	})
}

// validToken returns a tenant token, and fetches a new one if the cached one has expired or is the rejected one.
func (c *Client) validToken(ctx context.Context, rejected string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.token != rejected && time.Now().Before(c.renewAt) {
		return c.token, nil
	}
	var answer struct {
		Token  string `json:"tenant_access_token"`
		Expire int    `json:"expire"`
	}
	credentials := larkcore.SelfBuiltTenantAccessTokenReq{AppID: c.app.ID, AppSecret: c.app.Secret}
	if err := c.roundTrip(ctx, post(larkcore.TenantAccessTokenInternalUrlPath, credentials), "", &answer); err != nil {
		return "", err
	}
	if answer.Token == "" {
		return "", &Error{Status: http.StatusOK, Message: "the answer holds no token; check base_url"}
	}
	// Round(0) drops the monotonic clock, which stands still while the machine sleeps.
	c.token, c.renewAt = answer.Token, time.Now().Round(0).Add(time.Duration(answer.Expire)*time.Second-tokenMargin)
	return c.token, nil
}

func get(path string, query larkcore.QueryParams) *larkcore.ApiReq {
	return &larkcore.ApiReq{HttpMethod: http.MethodGet, ApiPath: path, QueryParams: query}
}

func post(path string, body any) *larkcore.ApiReq {
	return &larkcore.ApiReq{HttpMethod: http.MethodPost, ApiPath: path, Body: body}
}

// call makes a request as the app, and fetches a new token if Feishu rejects the one it holds.
func (c *Client) call(ctx context.Context, retryFor time.Duration, request *larkcore.ApiReq, answer any) error {
	return retry(ctx, retryFor, func() (err error) {
		var token string
		for range 2 {
			if token, err = c.validToken(ctx, token); err != nil {
				return err
			}
			if err = c.roundTrip(ctx, request, token, answer); KindOf(err) != tokenRejected {
				break
			}
		}
		return err
	})
}

// roundTrip makes one request. It decodes the answer as JSON, unless that is nil or an *io.ReadCloser.
func (c *Client) roundTrip(ctx context.Context, request *larkcore.ApiReq, token string, answer any) error {
	options := []larkcore.RequestOptionFunc{larkcore.WithTenantAccessToken(token)}
	file, download := answer.(*io.ReadCloser)
	if download {
		ctx = context.WithValue(ctx, fileBody{}, file)
		options = append(options, larkcore.WithFileDownload())
	}
	response, err := larkcore.Request(ctx, request, c.sdk, options...)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return ErrTooLarge
	} else if err != nil {
		return &Error{Message: err.Error()}
	}
	if download && response.StatusCode == http.StatusOK {
		return nil
	}
	refused := &Error{Status: response.StatusCode}
	if json.Unmarshal(response.RawBody, refused) != nil {
		refused.Message = "the answer is not JSON; check base_url"
	} else if refused.Code == 0 && refused.Status == http.StatusOK {
		if answer == nil {
			return nil
		}
		return json.Unmarshal(response.RawBody, answer)
	}
	refused.Message = c.redact(refused.Message, token)
	if seconds, err := strconv.Atoi(response.Header.Get("x-ogw-ratelimit-reset")); err == nil {
		refused.wait = time.Duration(seconds) * time.Second
	}
	return refused
}

// redact keeps credentials that a server has echoed out of logs and chats.
func (c *Client) redact(text, token string) string {
	for _, secret := range []string{c.app.Secret, token} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}

// How long a call is retried while Feishu is throttling it or cannot be reached.
const (
	shortRetry = 2 * time.Second
	longRetry  = 10 * time.Minute // well within the hour for which a uuid is remembered
)

// maxServerErrors ends the retries of a request that Feishu keeps failing on.
const maxServerErrors = 6

func retry(ctx context.Context, retryFor time.Duration, try func() error) error {
	var (
		last     error
		failures int
	)
	_, err := backoff.Retry(ctx, func() (nothing struct{}, _ error) {
		last = try()
		refused, ok := errors.AsType[*Error](last)
		if ok && refused.Status >= http.StatusInternalServerError {
			failures++
		}
		switch {
		case KindOf(last) != Temporary || failures == maxServerErrors:
			return nothing, backoff.Permanent(last)
		case refused.wait > 0:
			return nothing, &backoff.RetryAfterError{Duration: refused.wait}
		default:
			return nothing, last
		}
	}, backoff.WithMaxElapsedTime(retryFor))
	if err == nil {
		return nil
	}
	return last
}

// A boundedClient stops the SDK from reading an answer of any size into memory.
type boundedClient struct{}

func (boundedClient) Do(request *http.Request) (*http.Response, error) {
	web := http.Client{Timeout: requestTimeout}
	file, download := request.Context().Value(fileBody{}).(*io.ReadCloser)
	if download || strings.HasPrefix(request.Header.Get("Content-Type"), "multipart/") {
		web.Timeout = transferTimeout
	}
	response, err := web.Do(request)
	if err != nil {
		return nil, err
	}
	if download && response.StatusCode == http.StatusOK {
		*file, response.Body = response.Body, http.NoBody
	} else {
		response.Body = http.MaxBytesReader(nil, response.Body, MaxAnswer)
	}
	return response, nil
}

// fileBody is the context key of where a download's body goes, unread, in place of to the SDK.
type fileBody struct{}

// An sdkLog passes on the SDK's errors. Its other levels hold whole events, or repeat what a call returns.
type sdkLog struct{ log zerolog.Logger }

func (sdkLog) Debug(context.Context, ...any) {}
func (sdkLog) Info(context.Context, ...any)  {}
func (sdkLog) Warn(context.Context, ...any)  {}

func (l sdkLog) Error(_ context.Context, args ...any) {
	l.log.Warn().Str("sdk", fmt.Sprint(args...)).Msg("an event from Feishu was not handled")
}
