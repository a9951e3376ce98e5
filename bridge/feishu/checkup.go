package feishu

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"amux/bridge/bot"
	"amux/bridge/feishu/openapi"
)

// A Checkup examines a bot. It never connects, so it takes no event from a running one.
type Checkup struct {
	config Config
	api    *openapi.Client
}

// Examine checks that Feishu takes the bot's credentials, and would let it connect.
func Examine(ctx context.Context, config Config, log zerolog.Logger) (*Checkup, error) {
	app, err := config.App()
	if err != nil {
		return nil, err
	}
	api := openapi.New(app, log)
	if err = api.Authenticate(ctx); err == nil {
		err = api.Bootstrap(ctx)
	}
	if err != nil {
		return nil, withRemedy(err, "check the network, and the bot's base_url, app_id and secret")
	}
	return &Checkup{config: config, api: api}, nil
}

// Run checks the bot's identity, scopes, owner and connections.
func (c *Checkup) Run(ctx context.Context, home string, report bot.Report) {
	if self, err := c.api.Bot(ctx); err != nil {
		report.Fail("identity", withRemedy(err, "enable the app's bot ability, and publish a version"))
	} else {
		report.Pass("identity", "%s (%s)", self.Name, self.OpenID)
	}
	c.checkScopes(ctx, report)
	c.checkOwner(ctx, report)
	count, err := c.api.Connections(ctx)
	bot.CheckConnections(report, home, c.config.name(), count, err)
}

func (c *Checkup) checkScopes(ctx context.Context, report bot.Report) {
	granted, err := c.api.Scopes(ctx)
	if err != nil {
		report.Warn("scopes", fmt.Errorf("not checked, as %w; compare them in the developer console with those that the manual lists", err))
		return
	}
	bot.CheckScopes(report, scopes, granted, "add that scope in the developer console, and publish a version")
}

func (c *Checkup) checkOwner(ctx context.Context, report bot.Report) {
	listed := strings.Join(c.config.Owners, ", ")
	switch owner, err := c.api.Owner(ctx); {
	case listed == "" && err != nil:
		report.Fail("owner", fmt.Errorf("nobody is an owner, as the lookup failed (%w); give the app %s, or list owners in config.yaml", err, ownerScope))
	case listed == "":
		report.Pass("owner", "%s, who owns the app", owner)
	case err == nil && !slices.Contains(c.config.Owners, owner):
		report.Warn("owner", fmt.Errorf("config.yaml lists %s, but not %s, who owns the app; if that is not meant, correct owners, as an open_id differs from one app to another", listed, owner))
	default:
		report.Pass("owner", "%s, as config.yaml lists", listed)
	}
}

// withRemedy adds a remedy to an API error that does not have one already.
func withRemedy(err error, remedy string) error {
	if openapi.Unexplained(err) {
		return fmt.Errorf("%w; %s", err, remedy)
	}
	return err
}

const (
	ownerScope = "application:application:self_manage"
	// groupScope also has Feishu send the bot every message of its groups. It keeps none that is not for it.
	groupScope = "im:message.group_msg"
)

var scopes = []bot.Scope{
	{
		Name: "im:message.p2p_msg:readonly", Purpose: "hear private messages", Required: true,
		ImpliedBy: []string{"im:message.p2p_msg"},
	},
	{Name: "im:message.group_at_msg:readonly", Purpose: "hear mentions in groups", Required: true, ImpliedBy: []string{
		"im:message.group_at_msg", groupScope,
	}},
	{Name: "im:message:send_as_bot", Purpose: "answer", Required: true, ImpliedBy: []string{"im:message"}},
	{Name: "im:message:readonly", Purpose: "read quoted messages and attached files", ImpliedBy: []string{"im:message"}},
	{Name: groupScope, Purpose: "read a thread, or a quoted message or file, in a group"},
	{Name: "im:resource", Purpose: "send files, pictures or a long diff", ImpliedBy: []string{"im:resource:upload"}},
	{Name: "im:message.reactions:write_only", Purpose: "show that it is busy", ImpliedBy: []string{"im:message"}},
}

// Registration creates an app that has all that a bot needs.
func Registration(baseURL, accountsURL string) openapi.Registration {
	r := openapi.Registration{
		BaseURL: baseURL, AccountsURL: accountsURL, Scopes: []string{ownerScope},
		Events: []string{openapi.MessageReceived, openapi.MessageRecalled}, Callbacks: []string{openapi.ButtonClicked},
	}
	for _, scope := range scopes {
		r.Scopes = append(r.Scopes, scope.Name)
	}
	return r
}
