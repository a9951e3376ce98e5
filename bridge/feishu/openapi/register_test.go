package openapi

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/larksuite/oapi-sdk-go/v3/scene/registration"
	"github.com/rs/zerolog"
)

// A cannedHost answers in place of every host, repeating its last answer, so no request leaves the process.
type cannedHost struct {
	answers []string
	asked   []string
}

func canned(t *testing.T, answers ...string) *cannedHost {
	host, network := &cannedHost{answers: answers}, http.DefaultTransport
	http.DefaultTransport = host
	t.Cleanup(func() { http.DefaultTransport = network })
	return host
}

func (h *cannedHost) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := h.answers[min(len(h.asked), len(h.answers)-1)]
	h.asked = append(h.asked, r.URL.Host)
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(answer)),
	}, nil
}

const (
	begun    = `{"device_code": "d", "verification_uri_complete": "http://127.0.0.1/page?user_code=A", "interval": 2, "expires_in": 60}`
	pending  = `{"error": "authorization_pending"}`
	usesLark = `{"error": "authorization_pending", "user_info": {"tenant_brand": "lark"}}`
	created  = `{"client_id": "cli_1", "client_secret": "s", "user_info": {"open_id": "ou_1", "tenant_brand": "lark"}}`
)

func ignoreLink(string, time.Duration) {}

func TestRegistrationFollowsTheBrandButNeverLeavesAGivenAddress(t *testing.T) {
	for _, c := range []struct {
		from  Registration
		base  string
		hosts []string
	}{
		{Registration{BaseURL: FeishuURL}, LarkURL, []string{"accounts.feishu.cn", "accounts.feishu.cn", "accounts.larksuite.com"}},
		{Registration{BaseURL: "http://127.0.0.1:1"}, "http://127.0.0.1:1", slices.Repeat([]string{"127.0.0.1:1"}, 3)},
		{Registration{BaseURL: FeishuURL, AccountsURL: "http://127.0.0.1:2/"}, LarkURL, slices.Repeat([]string{"127.0.0.1:2"}, 3)},
	} {
		synctest.Test(t, func(t *testing.T) {
			host := canned(t, begun, usesLark, created)
			app, err := c.from.Run(t.Context(), ignoreLink)
			if err != nil || app != (NewApp{App{"cli_1", "s", c.base}, "ou_1"}) || !slices.Equal(host.asked, c.hosts) {
				t.Errorf("from %+v: got %+v, %v, by way of %v", c.from, app, err, host.asked)
			}
		})
	}
}

func TestRegistrationSlowsDownAndExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, start := canned(t, begun, `{"error": "slow_down"}`, pending), time.Now()
		_, err := Registration{BaseURL: "http://127.0.0.1:1"}.Run(t.Context(), ignoreLink)
		// It polls at 0, 7, ... and 56 s.
		if polls := len(host.asked) - 1; !errors.Is(err, errLinkExpired) || time.Since(start) != time.Minute || polls != 9 {
			t.Errorf("got %v after %v and %d polls", err, time.Since(start), polls)
		}
	})
}

func TestTheLinkAsksForWhatTheSDKsWould(t *testing.T) {
	unpack := func(link string) (query url.Values, addons registration.AppAddons) {
		parsed, _ := url.Parse(link)
		query = parsed.Query()
		unzipped, err := gzip.NewReader(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(query.Get("addons"))))
		if err != nil || json.NewDecoder(unzipped).Decode(&addons) != nil {
			t.Fatalf("no addons in %s", link)
		}
		query.Del("addons")
		return query, addons
	}
	var ours, theirs string
	r := Registration{BaseURL: "http://127.0.0.1:1", Scopes: []string{"a"}, Events: []string{"b"}, Callbacks: []string{"c"}}
	canned(t, begun, `{"error": "access_denied"}`, begun, `{"error": "access_denied"}`)
	_, _ = r.Run(t.Context(), func(link string, _ time.Duration) { ours = link })

	var want registration.AppAddons
	want.Scopes.Tenant, want.Events.Items.Tenant, want.Callbacks.Items = r.Scopes, r.Events, r.Callbacks
	_, _ = registration.RegisterApp(t.Context(), &registration.Options{
		Source: "amux", Domain: r.BaseURL, LarkDomain: r.BaseURL, Addons: &want, OnQRCode: func(code *registration.QRCodeInfo) { theirs = code.URL },
	})
	ourQuery, ourAddons := unpack(ours)
	if theirQuery, theirAddons := unpack(theirs); !reflect.DeepEqual(ourQuery, theirQuery) || !reflect.DeepEqual(ourAddons, theirAddons) {
		t.Errorf("got %v and %+v, want %v and %+v", ourQuery, ourAddons, theirQuery, theirAddons)
	}
}

func TestScopesAreThoseOfTheAppItself(t *testing.T) {
	canned(t, `{"tenant_access_token": "t", "expire": 7200}`,
		`{"data": {"app": {"scopes": [{"scope": "a", "token_types": ["user", "tenant"]}, {"scope": "b", "token_types": ["user"]}, {"scope": "c"}]}}}`)
	scopes, err := New(App{"cli_1", "s", "http://127.0.0.1:1"}, zerolog.Nop()).Scopes(t.Context())
	if err != nil || !slices.Equal(scopes, []string{"a", "c"}) {
		t.Errorf("got %v, %v", scopes, err)
	}
}
