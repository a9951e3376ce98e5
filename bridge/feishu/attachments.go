package feishu

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"amux/bridge/bot"
	"amux/bridge/feishu/openapi"
)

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

// withNames writes out the mentions in the text of a stored message.
func withNames(text string, m openapi.Stored) string {
	var mentions []mention
	for _, who := range m.Mentions {
		mentions = append(mentions, mention{Key: who.Key, Name: who.Name})
	}
	return replaceMentions(text, mentions, func(m mention) string { return "@" + m.Name })
}
