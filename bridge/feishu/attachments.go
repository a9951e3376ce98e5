package feishu

import (
	"context"
	"errors"
	"strings"

	"amux/bridge/feishu/openapi"
	"amux/bridge/internal/bot"
)

// attachment returns a file of a message, yet to be fetched.
func (p *platform) attachment(message string, f file) bot.File {
	return bot.File{Name: f.Name, Fetch: func(ctx context.Context, _ int64) ([]byte, error) {
		data, err := p.api.Download(ctx, message, f.Key)
		if errors.Is(err, openapi.ErrTooLarge) {
			err = bot.ErrTooLarge
		}
		return data, err
	}}
}

// missingScope is Feishu's code for a call that the app has no scope for.
const missingScope = 230027

var errNoGroupScope = bot.NewUserError("amux cannot read the message that you quoted: in a group, that needs the scope %s. Paste its text, or have the app's owner add that scope and publish a version.",
	"amux 无法读取你引用的消息：在群里读取消息需要 %s 权限。请直接粘贴内容，或请应用所有者开通该权限并发布版本。", groupScope)

// quote fetches the text of a message that someone has replied to.
func (p *platform) quote(ctx context.Context, id string, private bool) (string, error) {
	messages, err := p.api.Read(ctx, id)
	if refused, ok := errors.AsType[*openapi.Error](err); ok && refused.Code == missingScope && !private {
		return "", errNoGroupScope
	}
	var texts []string
	for _, m := range messages {
		texts = append(texts, p.quotedText(ctx, id, m))
	}
	return strings.Join(texts, "\n"), err
}

func (p *platform) quotedText(ctx context.Context, id string, m openapi.Stored) string {
	said, err := parseContent(m.Type, m.Body.Content)
	switch {
	case m.Deleted:
		return "(a message that was recalled)"
	case m.Type == "interactive":
		return m.Body.Content
	case err != nil:
		return "(a message of type " + m.Type + ")"
	case said.file.Key != "":
		text, err := p.attachment(id, said.file).Read(ctx)
		if err != nil {
			return "(" + err.Error() + ")"
		}
		return text
	}
	var mentions []mention
	for _, who := range m.Mentions {
		mentions = append(mentions, mention{Key: who.Key, Name: who.Name})
	}
	return replaceMentions(said.text, mentions, func(m mention) string { return "@" + m.Name })
}
