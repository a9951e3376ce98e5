package feishu

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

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
		r.Quote = func(ctx context.Context) (bot.Content, error) { return p.quote(ctx, r.Parent, r.Private) }
	}
	said, err := parseContent(m.Type, m.Content)
	r.Unreadable, r.Content = err, bot.Content{
		Text: withoutAutolinks(ownWords(said.text, m.Mentions, self)), MentionsOthers: mentionsOthers(said.text, m.Mentions, self),
	}
	p.attach(&r.Content, m.ID, said)
	return r
}

// pictureName matches the name of a picture that was sent as a file.
var pictureName = regexp.MustCompile(`(?i)\.(png|jpe?g|gif|webp)$`)

// attach adds to c the file and the pictures of a message, yet to be fetched.
func (p *platform) attach(c *bot.Content, message string, said content) {
	resource := func(name, key string, kind openapi.ResourceType) bot.File {
		return bot.File{Name: name, Fetch: func(ctx context.Context, limit int64) ([]byte, error) {
			return p.api.Resource(ctx, message, key, kind, limit)
		}}
	}
	if f := said.file; pictureName.MatchString(f.Name) {
		c.Pictures = append(c.Pictures, resource(f.Name, f.Key, openapi.FileResource))
	} else if f.Key != "" {
		c.Files = append(c.Files, resource(f.Name, f.Key, openapi.FileResource))
	}
	for _, key := range said.pictures {
		c.Pictures = append(c.Pictures, resource("", key, openapi.ImageResource))
	}
	c.LeftOut = c.LeftOut || said.leftOut
}

// missingScope is Feishu's code for a call that the app has no scope for.
const missingScope = 230027

var errNoGroupScope = bot.NewUserError("amux cannot read the message that you quoted: in a group, that needs the scope %s. Paste its text, or have the app's owner add that scope and publish a version.",
	"amux 无法读取你引用的消息：在群里读取消息需要 %s 权限。请直接粘贴内容，或请应用所有者开通该权限并发布版本。", groupScope)

// quote fetches a message that someone has replied to.
func (p *platform) quote(ctx context.Context, id string, private bool) (quoted bot.Content, err error) {
	messages, err := p.api.Read(ctx, id)
	if refused, ok := errors.AsType[*openapi.Error](err); ok && refused.Code == missingScope && !private {
		return quoted, errNoGroupScope
	}
	var texts []string
	for _, m := range messages {
		switch said, err := parseContent(m.Type, m.Body.Content); {
		case m.Deleted:
			texts = append(texts, "(a message that was recalled)")
		case m.Type == "interactive":
			texts = append(texts, m.Body.Content)
		case err != nil:
			texts = append(texts, "(a message of type "+m.Type+")")
		default:
			texts = append(texts, withNames(said.text, m))
			p.attach(&quoted, id, said)
		}
	}
	quoted.Text = strings.Join(texts, "\n")
	return quoted, err
}

// withNames writes out the mentions in the text of a message that was read back.
func withNames(text string, m openapi.ChatMessage) string {
	var mentions []mention
	for _, who := range m.Mentions {
		mentions = append(mentions, mention{Key: who.Key, Name: who.Name})
	}
	return replaceMentions(text, mentions, func(m mention) string { return "@" + m.Name })
}
