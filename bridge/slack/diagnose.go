package slack

import (
	"context"
	"errors"
	"fmt"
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
		bot.CheckScopes(report, scopes, strings.Fields(strings.ReplaceAll(granted, ",", " ")), "add that scope on the app's OAuth & Permissions page, and reinstall the app")
	}
	report.Pass("owner", "%s, as config.yaml lists", strings.Join(c.config.Owners, ", "))
	bot.CheckConnections(report, home, c.config.name(), c.connections, nil)
}
