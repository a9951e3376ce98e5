package openapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	larkevent "github.com/larksuite/oapi-sdk-go/v3/event"
	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher"
	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher/callback"
	"github.com/larksuite/oapi-sdk-go/v3/ws"

	"amux/bridge/bot/reconnect"
)

// The types of event that a bot acts on.
const (
	MessageReceived = "im.message.receive_v1"
	MessageRecalled = "im.message.recalled_v1"
	ButtonClicked   = "card.action.trigger"
)

// ignoredEvents are events that an app is often subscribed to and a bot does not use. Unless they
// are acknowledged, Feishu sends each five times.
var ignoredEvents = []string{
	"im.message.message_read_v1", "im.message.updated_v1", "im.message.reaction.created_v1", "im.message.reaction.deleted_v1",
	"im.chat.access_event.bot_p2p_chat_entered_v1", "im.chat.member.bot.added_v1", "im.chat.member.bot.deleted_v1",
	"im.chat.member.user.added_v1", "im.chat.member.user.deleted_v1", "im.chat.updated_v1", "im.chat.disbanded_v1",
	"p2p_chat_create",
	"drive.notice.comment_add_v1", // an app that was made from a QR code has it
}

// A Handler takes an event's JSON, and has 3 s to return. Calls are concurrent, and may
// come out of order. A toast is shown to whoever clicked a button. After an
// error Feishu sends the event again, unless it is a click.
type Handler func(ctx context.Context, event []byte) (toast string, err error)

// Listen holds a long connection until ctx ends and the last handler has
// returned. It reconnects after any failure; the SDK would wait for minutes after
// some, and give up after others. The SDK also prints one line on stdout.
func (c *Client) Listen(ctx context.Context, handle Handler) {
	var onReady func()
	// A ws.Client cannot start again once it has connected, and ws.NewClient starts a
	// goroutine that never ends. So this one is never started, and each attempt uses a copy.
	template := ws.NewClient(c.app.ID, c.app.Secret, ws.WithDomain(c.app.BaseURL), ws.WithEventHandler(dispatch(handle)),
		ws.WithLogger(c.sdk.Logger), ws.WithAutoReconnect(false), ws.WithOnReady(func() { onReady() }))
	reconnect.Loop(ctx, c.log, func(connected func()) error {
		onReady = connected
		err := shallowCopy(template).Start(ctx)
		if refused, ok := errors.AsType[*ws.ClientError](err); ok {
			err = &Error{Status: http.StatusOK, Code: refused.Code, Message: refused.Msg}
		}
		return errors.New(c.redact(fmt.Sprint(err), ""))
	})
}

// shallowCopy copies any locks in v too, so nothing may be using it.
func shallowCopy[T any](v *T) *T { return new(*v) }

func dispatch(handle Handler) *dispatcher.EventDispatcher {
	events := dispatcher.NewEventDispatcher("", "")
	for _, kind := range []string{MessageReceived, MessageRecalled} {
		events.OnCustomizedEvent(kind, func(ctx context.Context, event *larkevent.EventReq) error {
			_, err := handle(ctx, event.Body)
			return err
		})
	}
	for _, kind := range ignoredEvents {
		events.OnCustomizedEvent(kind, func(context.Context, *larkevent.EventReq) error { return nil })
	}
	return events.OnP2CardActionTrigger(func(ctx context.Context, event *callback.CardActionTriggerEvent) (*callback.CardActionTriggerResponse, error) {
		var response callback.CardActionTriggerResponse
		toast, err := handle(ctx, event.Body)
		if toast != "" {
			response.Toast = &callback.Toast{Type: "info", Content: toast}
		}
		return &response, err
	})
}
