package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	sdk "github.com/slack-go/slack"

	"amux/bridge/bot"
)

// helloTime is how long a Checkup waits for Slack to greet its connection.
const helloTime = 10 * time.Second

// A Checkup is what Slack says of a bot whose tokens it takes.
type Checkup struct {
	config      Config
	self        sdk.AuthTestResponse
	connections int // besides the checkup's own
}

// Examine checks both tokens. Only a new connection is told how many others there are, so it makes
// one for an instant. It acknowledges nothing, and Slack sends again any message that comes to it.
func Examine(ctx context.Context, config Config) (*Checkup, error) {
	api, err := newClient(config)
	if err != nil {
		return nil, err
	}
	c := &Checkup{config: config}
	if c.self, err = api.whoAmI(ctx); classify(err) == bot.Temporary {
		return nil, fmt.Errorf("%w; check the network, and the bot's base_url", err)
	} else if err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithTimeout(ctx, helloTime)
	defer hangUp()
	greeted := false
	err = api.connect(ctx, receiver{envelope: func([]byte, func()) {}, hello: func(connections int) {
		greeted, c.connections = true, max(connections-1, 0)
		hangUp()
	}})
	switch {
	case greeted:
		return c, nil
	case errors.Is(err, errAppToken):
		return nil, err
	default:
		return nil, fmt.Errorf("it could not connect (%w); check the network, and that the app has Socket Mode on", err)
	}
}

// Run reports on the bot's identity, scopes, owners and connections.
func (c *Checkup) Run(_ context.Context, home string, report bot.Report) {
	report.Pass("identity", "%s (%s) in %s", c.self.User, c.self.UserID, c.self.Team)
	if granted := c.self.Header.Get("X-OAuth-Scopes"); granted == "" {
		report.Warn("scopes", errors.New("not checked, as Slack did not list them; compare the app's OAuth & Permissions page with the manual"))
	} else {
		bot.CheckScopes(report, scopes, strings.Fields(strings.ReplaceAll(granted, ",", " ")),
			"add that scope on the app's OAuth & Permissions page, and reinstall the app")
	}
	report.Pass("owner", "%s, as config.yaml lists", strings.Join(c.config.Owners, ", "))
	bot.CheckConnections(report, home, c.config.name(), c.connections, nil)
}

var scopes = []bot.Scope{
	{Name: "app_mentions:read", Purpose: "hear mentions in channels", Required: true},
	{Name: "im:history", Purpose: "hear direct messages", Required: true},
	{Name: "chat:write", Purpose: "answer", Required: true},
	{Name: "files:write", Purpose: "send files, pictures or a long diff"},
	{Name: "files:read", Purpose: "read attached files and pictures, or tell that its own have arrived"},
	{Name: "reactions:write", Purpose: "show that it is busy"},
	{Name: "im:write", Purpose: "open a direct message with an owner"},
	{Name: "channels:history", Purpose: "read threads or see deletions in a public channel"},
	{Name: "groups:history", Purpose: "read threads or see deletions in a private channel"},
	{Name: "mpim:history", Purpose: "hear or read a direct message between several people"},
	{Name: "users:read", Purpose: "tell an expert the names of those who wrote in a thread"},
}

// Manifest returns, in JSON, the manifest of an app that has all that a bot needs, and
// a link that creates such an app in a browser.
func Manifest() (manifest, link string) {
	type object = map[string]any
	var names []string
	for _, scope := range scopes {
		names = append(names, scope.Name)
	}
	encoded, _ := json.Marshal(object{ // strings and booleans always encode
		"display_information": object{"name": "amux", "description": "Your team's experts"},
		"features": object{
			"bot_user": object{"display_name": "amux", "always_online": false},
			"app_home": object{"messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
		},
		"oauth_config": object{"scopes": object{"bot": names}},
		"settings": object{
			"socket_mode_enabled": true,
			"interactivity":       object{"is_enabled": true},
			"event_subscriptions": object{"bot_events": []string{
				"app_mention", "message.im", "message.channels", "message.groups", "message.mpim",
			}},
		},
	})
	return string(encoded), "https://api.slack.com/apps?new_app=1&manifest_json=" + strings.ReplaceAll(url.QueryEscape(string(encoded)), "+", "%20")
}
