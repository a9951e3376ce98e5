package openapi

import (
	"cmp"
	"context"
	"errors"
	"slices"

	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"
	"github.com/larksuite/oapi-sdk-go/v3/ws"
)

// A Bot is how an app appears in chats.
type Bot struct {
	OpenID string `json:"open_id"`
	Name   string `json:"app_name"`
}

// Bot looks up the app's own identity.
func (c *Client) Bot(ctx context.Context) (Bot, error) {
	var answer struct{ Bot Bot }
	err := c.call(ctx, shortRetry, get("/open-apis/bot/v3/info", nil), &answer)
	if err == nil && answer.Bot.OpenID == "" {
		err = errors.New("the app has no bot; enable its bot ability, and publish a version")
	}
	return answer.Bot, err
}

// tenantMember is the type of an app's owner who is a person.
const tenantMember = 2

// Owner looks up the open_id of the app's owner, or of its creator if no person owns it.
func (c *Client) Owner(ctx context.Context) (string, error) {
	var answer struct {
		Data struct {
			App struct {
				Creator string `json:"creator_id"`
				Owner   struct {
					ID        string `json:"owner_id"`
					Type      int    `json:"type"`
					OwnerType int    `json:"owner_type"`
				}
			}
		}
	}
	query := larkcore.QueryParams{"lang": {"en_us"}, "user_id_type": {"open_id"}}
	if err := c.call(ctx, shortRetry, get("/open-apis/application/v6/applications/me", query), &answer); err != nil {
		return "", err
	}
	app := answer.Data.App
	owner := app.Creator
	if cmp.Or(app.Owner.Type, app.Owner.OwnerType) == tenantMember {
		owner = app.Owner.ID
	}
	if owner == "" {
		return "", errors.New("Feishu names no owner for the app")
	}
	return owner, nil
}

// Connections counts the app's long connections. Each event goes to one of them at random.
func (c *Client) Connections(ctx context.Context) (int, error) {
	var answer struct {
		Data struct {
			Count int `json:"online_instance_cnt"`
		}
	}
	err := c.call(ctx, shortRetry, get("/open-apis/event/v1/connection", nil), &answer)
	return answer.Data.Count, err
}

// Bootstrap checks that Feishu would let the app connect, without connecting.
// An app of the other brand can get a token and still fail here.
func (c *Client) Bootstrap(ctx context.Context) error {
	request := post(ws.GenEndpointUri, ws.BootstrapRequest{AppID: c.app.ID, AppSecret: c.app.Secret})
	return retry(ctx, shortRetry, func() error { return c.roundTrip(ctx, request, "", nil) })
}

// Scopes lists what the app may do as itself.
func (c *Client) Scopes(ctx context.Context) ([]string, error) {
	var answer struct {
		Data struct {
			App struct {
				Scopes []struct {
					Name   string   `json:"scope"`
					Tokens []string `json:"token_types"`
				}
			}
		}
	}
	query := larkcore.QueryParams{"lang": {"en_us"}, "user_id_type": {"open_id"}}
	// This call needs a scope itself, and the app may lack just that one.
	if err := c.call(ctx, shortRetry, get("/open-apis/application/v6/applications/me", query),
		&answer); err != nil || answer.Data.App.Scopes == nil {
		return c.grants(ctx)
	}
	var names []string
	for _, scope := range answer.Data.App.Scopes {
		if len(scope.Tokens) == 0 || slices.Contains(scope.Tokens, "tenant") {
			names = append(names, scope.Name)
		}
	}
	return names, nil
}

var errNoScopes = errors.New("the answer holds no list of scopes")

// granted is the status of a scope that the tenant has approved.
const granted = 1

func (c *Client) grants(ctx context.Context) (names []string, err error) {
	var answer struct {
		Data struct {
			Scopes []struct {
				Name   string `json:"scope_name"`
				Type   string `json:"scope_type"`
				Status int    `json:"grant_status"`
			}
		}
	}
	err = c.call(ctx, shortRetry, get("/open-apis/application/v6/scopes", nil), &answer)
	if err == nil && answer.Data.Scopes == nil {
		err = errNoScopes
	}
	for _, scope := range answer.Data.Scopes {
		if scope.Status == granted && scope.Type != "user" {
			names = append(names, scope.Name)
		}
	}
	return names, err
}
