package feishu

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"amux/bridge/bot"
	"amux/bridge/feishu/openapi"
	"amux/runtime/turn"
)

// The types of message whose event does not hold what they show.
const (
	bundleType = "merge_forward"
	cardType   = "interactive"
)

// read returns all that a message shows, be it new, quoted, forwarded or earlier in a thread.
// Family holds the messages that were fetched with it, among which are those that it forwards.
func (p *platform) read(ctx context.Context, m openapi.ChatMessage, family []openapi.ChatMessage) bot.Content {
	c := bot.Content{Author: m.Sender.Name}
	said, err := parseContent(m.Type, m.Body.Content)
	switch {
	case m.Deleted:
		c.Text = "(a message that was recalled)"
		return c
	case err != nil:
		c.Unread = []error{unreadType(m.Type)}
		return c
	case m.Type == bundleType:
		p.addBundle(ctx, &c, m, family)
		return c
	}
	c.Text, c.Unread = withNames(said.text, m), said.unread
	if shown := withNames(said.shown, m); m.Type == cardType && m.Sender.Type == "user" {
		// People do not write cards, but pass them on.
		c.Forwarded = []bot.Quotation{bot.Anonymous(bot.Content{Text: shown})}
	} else if shown != "" {
		c.Beside = []string{shown}
	}
	add := func(f file, kind openapi.ResourceType) {
		c.Files = append(c.Files, turn.File{Name: f.Name, Recording: f.recording, Open: func(ctx context.Context) (io.ReadCloser, error) {
			return p.api.Resource(ctx, cmp.Or(m.Bundle, m.ID), f.Key, kind)
		}})
	}
	for _, f := range said.files {
		add(f, openapi.FileResource)
	}
	for _, key := range said.pictures {
		add(file{Key: key, Name: "picture"}, openapi.ImageResource)
	}
	return c
}

// readNew is read for a message that has just come.
func (p *platform) readNew(ctx context.Context, m openapi.ChatMessage) bot.Content {
	if m.Type == cardType { // its event has an outline, or only a notice to upgrade one's client
		whole, err := p.api.Read(ctx, m.ID)
		if err != nil {
			c := p.read(ctx, m, nil)
			c.Unread = append(c.Unread, bot.NewUserError("the whole of the card (%v)", "卡片的完整内容（%v）", err))
			return c
		}
		m.Body = whole[0].Body
	}
	return p.read(ctx, m, nil)
}

// addBundle adds the messages of a forwarded chat. Feishu lists them with it, those of inner ones too.
func (p *platform) addBundle(ctx context.Context, c *bot.Content, bundle openapi.ChatMessage, family []openapi.ChatMessage) {
	var err error
	if family == nil {
		family, err = p.api.Read(ctx, bundle.ID)
	}
	// Without the bundle itself, no list can lead back to it.
	family = slices.DeleteFunc(slices.Clone(family), func(m openapi.ChatMessage) bool { return m.ID == bundle.ID })
	for _, m := range family {
		if m.Bundle == bundle.ID {
			m.Bundle = cmp.Or(bundle.Bundle, bundle.ID) // Feishu gives its attachments only as those of the outermost
			c.Forwarded = append(c.Forwarded, p.quotation(m, family))
		}
	}
	if err != nil {
		c.Unread = append(c.Unread, bot.NewUserError("a forwarded chat (%v)", "合并转发的消息（%v）", err))
	} else if len(c.Forwarded) == 0 {
		c.Unread = append(c.Unread, unreadType(bundleType))
	}
}

func (p *platform) quotation(m openapi.ChatMessage, family []openapi.ChatMessage) bot.Quotation {
	return bot.Quotation{
		ID: m.ID, From: m.Sender.ID, Human: m.Sender.Type == "user", Own: m.Sender.ID == p.config.AppID, Written: m.Written.Time,
		Read: func(ctx context.Context) bot.Content { return p.read(ctx, m, family) },
	}
}

var errNoGroupScope = bot.NewUserError(
	"amux cannot read the earlier messages: in a group, that needs the scope %s. "+
		"Paste their text, or have the app's owner add that scope and publish a version.",
	"amux 无法读取之前的消息：在群里读取消息需要 %s 权限。请直接粘贴内容，或请应用所有者开通该权限并发布版本。", groupScope)

// inGroup words the error of reading a group's messages, if the app lacks the scope for that.
func inGroup(err error) error {
	const lacksPermission, lacksScope = 230027, 99991672
	if refused, ok := errors.AsType[*openapi.Error](err); ok && (refused.Code == lacksPermission || refused.Code == lacksScope) {
		return errNoGroupScope
	}
	return err
}

// quote fetches a message that someone has replied to.
func (p *platform) quote(ctx context.Context, id string, private bool) (bot.Quotation, error) {
	messages, err := p.api.Read(ctx, id)
	if err == nil {
		return p.quotation(messages[0], messages), nil
	} else if !private {
		err = inGroup(err)
	}
	return bot.Quotation{}, err
}

// replies fetches a thread's messages, from the latest back to a time, or until there are more than enough.
func (p *platform) replies(ctx context.Context, thread string, since time.Time) (replies []bot.Quotation, _ error) {
	const enough = 4 * bot.MaxReplies // some are the bot's, or were for it
	for m, err := range p.api.Thread(ctx, thread) {
		if err != nil {
			return nil, inGroup(err)
		} else if !m.Written.After(since) || len(replies) == enough {
			break
		}
		if !m.Deleted {
			replies = append(replies, p.quotation(m, nil))
		}
	}
	return replies, nil
}

// withNames writes out the mentions in the text of a message that was read back.
func withNames(text string, m openapi.ChatMessage) string {
	var mentions []mention
	for _, who := range m.Mentions {
		mentions = append(mentions, mention{Key: who.Key, Name: who.Name})
	}
	return replaceMentions(text, mentions, func(m mention) string { return "@" + m.Name })
}
