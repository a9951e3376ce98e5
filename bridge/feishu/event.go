package feishu

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"amux/bridge/bot"
	"amux/bridge/feishu/openapi"
)

type person struct {
	OpenID string `json:"open_id"`
}

// Parse implements bot.Events. A field that is missing or of the wrong type stays empty.
func (p *platform) Parse(event []byte) *bot.Incoming {
	var e struct {
		Header struct {
			ID   string `json:"event_id"`
			Type string `json:"event_type"`
		}
		Event struct {
			Sender struct {
				Type string `json:"sender_type"`
				ID   person `json:"sender_id"`
			}
			Message struct {
				ID       string       `json:"message_id"`
				Root     string       `json:"root_id"`
				Parent   string       `json:"parent_id"`
				Thread   string       `json:"thread_id"`
				Chat     string       `json:"chat_id"`
				ChatType string       `json:"chat_type"`
				Written  openapi.Time `json:"create_time"`
				Type     string       `json:"message_type"`
				Content  string
				Mentions []mention
			}

			Recalled string `json:"message_id"`

			Operator person
			Action   struct{ Value bot.Button }
			Context  struct {
				Message string `json:"open_message_id"`
				Chat    string `json:"open_chat_id"`
			}
		}
	}
	_ = json.Unmarshal(event, &e) // it decodes what it can
	body := e.Event
	switch e.Header.Type {
	case openapi.MessageRecalled:
		return &bot.Incoming{Kind: bot.Recall, ID: body.Recalled}
	case openapi.ButtonClicked:
		pressed := body.Action.Value
		return &bot.Incoming{
			Kind: bot.Click, ID: cmp.Or(e.Header.ID, uuid.NewString()), From: body.Operator.OpenID, Human: true,
			Chat: cmp.Or(body.Context.Chat, pressed.Conversation.Chat), Message: body.Context.Message, Button: pressed,
		}
	}
	m, self := body.Message, p.identity.Load().self.OpenID
	if self != "" && body.Sender.ID.OpenID == self {
		return &bot.Incoming{Kind: bot.Ignore}
	}
	r := &bot.Incoming{
		Kind: bot.Answer, ID: m.ID, From: body.Sender.ID.OpenID, Human: body.Sender.Type == "user",
		Chat: m.Chat, Private: m.ChatType == "p2p", Written: m.Written.Time, Message: m.ID, Root: m.Root, Parent: m.Parent,
		Thread:      m.Thread,
		MentionsBot: slices.ContainsFunc(m.Mentions, func(m mention) bool { return m.is(self) }),
	}
	if m.Parent != "" {
		r.Quote = func(ctx context.Context) (bot.Quotation, error) { return p.quote(ctx, r.Parent, r.Private) }
		if m.Thread != "" {
			r.Replies = func(ctx context.Context, since time.Time) ([]bot.Quotation, error) {
				return p.replies(ctx, r.Thread, since)
			}
		}
	}
	said, err := parseContent(m.Type, m.Content)
	r.Text, r.MentionsOthers = withoutAutolinks(ownWords(said.text, m.Mentions, self)), mentionsOthers(said.text, m.Mentions, self)
	whole := openapi.ChatMessage{ID: m.ID, Type: m.Type}
	whole.Sender.Type, whole.Body.Content = body.Sender.Type, m.Content
	r.Unreadable, r.Read = err, func(ctx context.Context) bot.Content { return p.readNew(ctx, whole) }
	return r
}
