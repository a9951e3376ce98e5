package openapi

import (
	"context"
	"errors"
	"slices"

	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"
)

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
	if err := c.call(ctx, shortRetry, get("/open-apis/application/v6/applications/me", query), &answer); err != nil || answer.Data.App.Scopes == nil {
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
