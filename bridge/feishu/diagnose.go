package feishu

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"

	"amux/bridge/feishu/openapi"
)

// A Report receives the findings of a Checkup, one topic at a time.
type Report interface {
	Pass(topic, format string, args ...any)
	// Warn reports a problem that leaves the bot usable, or something that could not be checked.
	Warn(topic string, err error)
	Fail(topic string, err error)
}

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
func (c *Checkup) Run(ctx context.Context, home string, report Report) {
	if self, err := c.api.Bot(ctx); err != nil {
		report.Fail("identity", withRemedy(err, "enable the app's bot ability, and publish a version"))
	} else {
		report.Pass("identity", "%s (%s)", self.Name, self.OpenID)
	}
	c.checkScopes(ctx, report)
	c.checkOwner(ctx, report)
	c.checkConnections(ctx, home, report)
}

func (c *Checkup) checkScopes(ctx context.Context, report Report) {
	granted, err := c.api.Scopes(ctx)
	if err != nil {
		report.Warn("scopes", fmt.Errorf("not checked, as %w; compare them in the developer console with those that the manual lists", err))
		return
	}
	missing := slices.DeleteFunc(slices.Clone(scopes), func(s scope) bool { return s.grantedBy(granted) })
	for _, s := range missing {
		err := fmt.Errorf("without %s the bot cannot %s; add that scope in the developer console, and publish a version", s.name, s.purpose)
		if s.required {
			report.Fail("scopes", err)
		} else {
			report.Warn("scopes", err)
		}
	}
	if len(missing) == 0 {
		report.Pass("scopes", "all are granted")
	}
}

func (c *Checkup) checkOwner(ctx context.Context, report Report) {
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

func (c *Checkup) checkConnections(ctx context.Context, home string, report Report) {
	const topic = "connections"
	count, err := c.api.Connections(ctx)
	own := 0
	if count > 0 && c.served(home) {
		own = 1
	}
	switch {
	case err != nil:
		report.Warn(topic, fmt.Errorf("not checked, as %w; make sure that no other program is connected as this app", err))
	case count > own:
		report.Fail(topic, fmt.Errorf("another program is connected as this app (rival connections: %d), and takes part of its messages; stop it, or give amux an app of its own", count-own))
	case own > 0:
		report.Pass(topic, "only this home's amux serve")
	default:
		report.Pass(topic, "none; amux serve makes one")
	}
}

// served reports whether a process of this home has claimed the bot.
func (c *Checkup) served(home string) bool {
	claim := flock.New(claimFile(home, c.config), flock.SetFlag(os.O_RDONLY))
	defer claim.Close()
	free, err := claim.TryRLock()
	return !free && err == nil
}

// withRemedy adds a remedy to an API error that does not have one already.
func withRemedy(err error, remedy string) error {
	if openapi.Unexplained(err) {
		return fmt.Errorf("%w; %s", err, remedy)
	}
	return err
}
