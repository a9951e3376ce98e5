// Package slack runs amux as a bot in Slack, over Socket Mode. It supplies Slack's
// events, messages and buttons, and bridge/bot does the rest.
package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"
	sdk "github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"amux/bridge/bot"
	"amux/bridge/bot/reconnect"
)

// Claim locks a bot for this process, without connecting. Slack would split its events
// at random between two processes, so a second claim in this home is refused.
func Claim(home string, config Config, log zerolog.Logger) (*bot.Bot, error) {
	log = log.With().Str("bot", config.Label()).Logger()
	api, err := newClient(config)
	if err != nil {
		return nil, err
	}
	return bot.Claim(home, config.name(), config.Settings, &platform{api: api, owners: config.Owners, log: log}, log)
}

// A platform is a Slack app as a bot.Platform.
type platform struct {
	api    *client
	owners []string
	log    zerolog.Logger
	self   sdk.AuthTestResponse // set by Authenticate, before any event
}

// Authenticate implements bot.Events.
func (p *platform) Authenticate(ctx context.Context) (err error) {
	p.self, err = p.api.whoAmI(ctx)
	return err
}

// Identity implements bot.Events.
func (p *platform) Identity() bot.Identity { return bot.Identity{Name: p.self.User, Owners: p.owners} }

// Classify implements bot.Platform.
func (p *platform) Classify(err error) bot.Failure { return classify(err) }

var (
	errClosed = errors.New("Slack closed the connection, or it was lost")
	// errAppToken is wrapped by the error of a connection that no retry would make.
	errAppToken = errors.New("the app-level token is refused")
)

// A receiver takes what comes over one connection. Its calls come one at a time, and must not block.
type receiver struct {
	// hello is told how many connections the app has, this one included.
	hello    func(connections int)
	envelope func(payload []byte, ack func())
}

// connect holds one connection, until it is lost or ctx ends.
func (c *client) connect(ctx context.Context, to receiver) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// Left to itself the SDK redials without a pause, so its second attempt ends its run.
	var dialled atomic.Bool
	socket := socketmode.New(c.newSDK(func(request *http.Request) (*http.Response, error) {
		if dialled.Swap(true) {
			stop(errClosed)
			return nil, errClosed
		}
		return c.do(request)
	}))
	go func() {
		stop(socket.RunContext(ctx))
		close(socket.Events)
	}()
	for event := range socket.Events {
		request := event.Request
		switch data := event.Data.(type) {
		case *sdk.ConnectionErrorEvent:
			stop(data.ErrorObj)
		case *socketmode.ErrorBadMessage:
			// The SDK gives up on a whole event for one type or block that it does not know.
			request = &socketmode.Request{}
			_ = json.Unmarshal(data.Message, request) // it decodes what it can
		}
		switch {
		case request == nil:
		case request.Type == socketmode.RequestTypeHello:
			to.hello(request.NumConnections)
		case request.EnvelopeID != "":
			// If the connection has gone by then, Slack sends the event again.
			to.envelope(request.Payload, func() { _ = socket.AckCtx(ctx, request.EnvelopeID, nil) })
		}
	}
	err := c.explain(context.Cause(ctx))
	if classify(err) == bot.BadCredentials || hasCode(err, "missing_scope") {
		return fmt.Errorf("%w (%w); make one with the scope connections:write on the app's %s page, and put it in %s",
			errAppToken, err, appToken.page, c.config.AppTokenEnv)
	}
	return err
}

// Listen implements bot.Events.
func (p *platform) Listen(ctx context.Context, handle bot.Handler) (refused error) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var handlers sync.WaitGroup
	defer handlers.Wait()
	everConnected := false
	reconnect.Loop(ctx, p.log, func(connected func()) error {
		err := p.api.connect(ctx, receiver{
			hello: func(connections int) {
				everConnected = true
				connected()
				if connections > 1 { // a process that has just died may still be counted, so this is no reason to stop
					p.log.Warn().Int("connections", connections-1).Msg("another program is connected as this app, and will take part of its messages; stop it")
				}
			},
			envelope: func(payload []byte, ack func()) {
				handlers.Go(func() { p.receive(ctx, handle, payload, ack) })
			},
		})
		if errors.Is(err, errAppToken) && !everConnected {
			refused = err
			giveUp()
		}
		return err
	})
	return refused
}

// receive acknowledges an event once it is stored, and then says why if it was a click that was refused.
func (p *platform) receive(ctx context.Context, handle bot.Handler, payload []byte, ack func()) {
	toast, err := handle(ctx, payload)
	if err != nil {
		p.log.Error().Err(err).Msg("could not store an event, so it is not acknowledged")
		return
	}
	ack()
	if toast.Refused {
		if err := p.whisper(ctx, p.Parse(payload), toast.Text); err != nil {
			p.log.Warn().Err(err).Msg("could not say why a click was refused")
		}
	}
}
