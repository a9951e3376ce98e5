package openapi

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/larksuite/oapi-sdk-go/v3/scene/registration"
)

// A Registration creates an app by a device flow: a person opens a link and agrees.
//
// The SDK has this flow too, but prints to stdout and gives up at one failed
// poll, which loses the secret of an app that may exist by then.
type Registration struct {
	BaseURL string
	// AccountsURL is where the flow runs, if not at the accounts host of BaseURL's brand.
	AccountsURL string
	// The app asks for these, besides those of Feishu's template.
	Scopes, Events, Callbacks []string
}

// A NewApp is the outcome of a Registration. Its BaseURL is that of the person's brand.
type NewApp struct {
	App
	Scanner string // the person's open_id, if Feishu tells
}

var (
	brandURLs    = map[string]string{"feishu": FeishuURL, "lark": LarkURL}
	accountsURLs = map[string]string{FeishuURL: "https://accounts.feishu.cn", LarkURL: "https://accounts.larksuite.com"}

	errLinkExpired = errors.New("the link expired before the app was created; begin again for a new one")
)

// A step is the answer to either request of the flow.
type step struct {
	DeviceCode string `json:"device_code"`
	Link       string `json:"verification_uri_complete"`
	Interval   int    `json:"interval"`
	ExpiresIn  int    `json:"expires_in"`
	ExpireIn   int    `json:"expire_in"` // as the SDK spells it

	AppID  string `json:"client_id"`
	Secret string `json:"client_secret"`
	User   struct {
		OpenID string `json:"open_id"`
		Brand  string `json:"tenant_brand"`
	} `json:"user_info"`

	Error  string `json:"error"`
	Detail string `json:"error_description"`
}

func (s step) refusal() error {
	return fmt.Errorf("Feishu did not create the app (%s); try again, or create one in the developer console",
		cmp.Or(strings.TrimSpace(s.Error+" "+s.Detail), "it gave no link"))
}

// Run passes the link to show, and waits until it is used or has expired.
func (r Registration) Run(ctx context.Context, show func(link string, lasts time.Duration)) (NewApp, error) {
	begun, err := r.post(ctx, url.Values{
		"action": {"begin"}, "archetype": {"PersonalAgent"}, "auth_method": {"client_secret"}, "request_user_info": {"open_id"},
	})
	if err != nil {
		return NewApp{}, err
	}
	link, err := url.Parse(begun.Link)
	if err != nil || begun.Link == "" || begun.DeviceCode == "" {
		return NewApp{}, begun.refusal()
	}
	lasts := time.Duration(cmp.Or(begun.ExpiresIn, begun.ExpireIn, 600)) * time.Second
	show(r.withAddons(link), lasts)

	ctx, cancel := context.WithTimeoutCause(ctx, lasts, errLinkExpired)
	defer cancel()
	return r.poll(ctx, begun.DeviceCode, time.Duration(max(1, cmp.Or(begun.Interval, 5)))*time.Second)
}

func (r Registration) poll(ctx context.Context, deviceCode string, interval time.Duration) (NewApp, error) {
	for {
		polled, err := r.post(ctx, url.Values{"action": {"poll"}, "device_code": {deviceCode}})
		if accountsURLs[r.BaseURL] != "" { // a custom base URL is kept
			r.BaseURL = cmp.Or(brandURLs[polled.User.Brand], r.BaseURL)
		}
		switch {
		case polled.AppID != "" && polled.Secret != "":
			return NewApp{App{ID: polled.AppID, Secret: polled.Secret, BaseURL: r.BaseURL}, polled.User.OpenID}, nil
		case err != nil, polled.Error == "", polled.Error == "authorization_pending":
		case polled.Error == "slow_down":
			interval += 5 * time.Second
		case polled.Error == "access_denied":
			return NewApp{}, errors.New("the request to create the app was denied; begin again, and agree to it")
		case polled.Error == "expired_token":
			return NewApp{}, errLinkExpired
		default:
			return NewApp{}, polled.refusal()
		}
		select {
		case <-ctx.Done():
			return NewApp{}, context.Cause(ctx)
		case <-time.After(interval):
		}
	}
}

// post makes one request of the flow. An HTTP 4xx is returned as a step, because that is how a pending poll is answered.
func (r Registration) post(ctx context.Context, form url.Values) (answer step, err error) {
	address := strings.TrimRight(cmp.Or(r.AccountsURL, accountsURLs[r.BaseURL], r.BaseURL), "/") + "/oauth/v1/app/registration"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := boundedClient{}.Do(request)
	if err != nil {
		return answer, &Error{Message: err.Error()}
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusInternalServerError || json.NewDecoder(response.Body).Decode(&answer) != nil {
		return step{}, &Error{Status: response.StatusCode, Message: "not a step of a registration"}
	}
	return answer, nil
}

// withAddons adds the scopes, events and callbacks that the app asks for to the link.
func (r Registration) withAddons(link *url.URL) string {
	var (
		addons registration.AppAddons
		packed bytes.Buffer
	)
	addons.Scopes.Tenant, addons.Events.Items.Tenant, addons.Callbacks.Items = r.Scopes, r.Events, r.Callbacks
	zip := gzip.NewWriter(&packed)
	_, _ = json.NewEncoder(zip).Encode(addons), zip.Close() // encoding strings into memory cannot fail

	query := link.Query()
	query.Set("from", "sdk")
	query.Set("tp", "sdk")
	query.Set("source", "go-sdk/amux")
	query.Set("addons", base64.RawURLEncoding.EncodeToString(packed.Bytes()))
	link.RawQuery = query.Encode()
	return link.String()
}
