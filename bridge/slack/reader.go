package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"amux/bridge/bot"
)

// An attachment is an app's alert, a pasted table, the preview of a link, or a message that was forwarded.
type attachment struct {
	Pretext, Title, Text, Footer, Fallback string
	TitleLink                              string `json:"title_link"`
	Author                                 string `json:"author_name"`
	Image                                  string `json:"image_url"`
	Fields                                 []struct{ Title, Value element }
	Actions, Blocks                        []element
	Files                                  []file

	Link      string `json:"from_url"`
	Forwarded bool   `json:"is_share"`
	Linked    bool   `json:"is_msg_unfurl"`
	AuthorID  string `json:"author_id"`
	Channel   string `json:"channel_id"`
	TS        timestamp
	Originals []struct{ Message message } `json:"message_blocks"`
	// Attachments are those of a forwarded message.
	Attachments []attachment
}

// A reader reads a new message, and those that come with it, all in one way. It is for one goroutine.
type reader struct {
	*platform
	names map[string]string // by member ID; empty if Slack would not say
}

// read returns all that a message shows.
func (r *reader) read(ctx context.Context, m message) bot.Content {
	c := bot.Content{Text: readText(m.Text, "").words}
	blocks := m.Blocks
	if m.Text != "" && m.isHuman() { // the text repeats what a person typed
		blocks = slices.DeleteFunc(slices.Clone(blocks), func(e element) bool { return e.kind() == "rich_text" })
	}
	r.addBlocks(ctx, &c, blocks)
	for _, f := range m.Files {
		r.attach(ctx, &c, f)
	}
	for _, a := range m.Attachments {
		if !a.Forwarded && !a.Linked && a.Link == "" {
			r.addAttachment(ctx, &c, a)
			continue
		}
		c.Forwarded = append(c.Forwarded, bot.Quotation{From: a.AuthorID, Human: true, Read: func(ctx context.Context) bot.Content {
			return r.readForwarded(ctx, a)
		}})
	}
	return c
}

func (r *reader) readForwarded(ctx context.Context, a attachment) bot.Content {
	original := message{Attachments: a.Attachments}
	for _, o := range a.Originals {
		original.Blocks = append(original.Blocks, o.Message.Blocks...)
		original.Attachments = append(original.Attachments, o.Message.Attachments...)
	}
	if a.Forwarded || a.Linked {
		original.Text, a.Text, a.Fallback = a.Text, "", ""
	}
	c := r.read(ctx, original)
	c.Author, a.Author = a.Author, ""
	r.addAttachment(ctx, &c, a)
	return c
}

func (r *reader) addAttachment(ctx context.Context, c *bot.Content, a attachment) {
	before := len(c.Beside)
	say := func(text string) {
		if text = readText(text, "").words; text != "" {
			c.Beside = append(c.Beside, text)
		}
	}
	for _, text := range []string{a.Pretext, a.Author, link(a.Title, a.TitleLink), a.Text} {
		say(text)
	}
	for _, field := range a.Fields {
		say(strings.TrimPrefix(field.Title.words()+": "+field.Value.words(), ": "))
	}
	r.addBlocks(ctx, c, slices.Concat(a.Blocks, a.Actions))
	if len(c.Beside) == before {
		say(a.Fallback)
	}
	say(a.Footer)
	if a.Image != "" && a.Link == "" {
		c.Beside, c.Unread = append(c.Beside, "(picture: "+a.Image+")"), append(c.Unread, errOutsidePicture)
	}
	for _, f := range a.Files {
		r.attach(ctx, c, f)
	}
}

func (r *reader) addBlocks(ctx context.Context, c *bot.Content, blocks []element) {
	for _, block := range blocks {
		text := strings.TrimSpace(block.words())
		if text != "" && text != c.Text {
			c.Beside = append(c.Beside, text)
		}
		switch kind, stored := block.kind(), block.Get("slack_file"); {
		case kind == "image" && stored.IsObject():
			r.attach(ctx, c, file{ID: stored.Get("id").Str, URL: stored.Get("url").Str, Name: "picture"})
		case kind == "image":
			c.Unread = append(c.Unread, errOutsidePicture)
		case text == "" && !slices.Contains(wordless, kind):
			c.Unread = append(c.Unread, bot.NewUserError("a block of the type %.40q", "类型为 %.40q 的内容块", kind))
		}
	}
}

// amux fetches nothing from an address that a message gives.
var errOutsidePicture = bot.NewUserError("a picture that is kept outside Slack", "保存在 Slack 之外的图片")

// wordless are the blocks that lose nothing if they have no words.
var wordless = []string{"divider", "actions", "context", "context_actions", "rich_text", "section"}

func (r *reader) quotation(channel string, m message) bot.Quotation {
	return bot.Quotation{
		ID: messageID(channel, m.TS), From: m.from(), Human: m.isHuman(), Own: r.isOwn(m), Written: m.TS.time(),
		Read: func(ctx context.Context) bot.Content {
			c := r.read(ctx, m)
			if c.Author = cmp.Or(m.Username, m.Bot.Name, m.Profile.Name); c.Author == "" && m.User != "" {
				c.Author = r.name(ctx, m.User)
			}
			return c
		},
	}
}

// name looks up what a member is called. Without the scope for that, the agent has only their ID.
func (r *reader) name(ctx context.Context, id string) string {
	if _, asked := r.names[id]; !asked {
		var answer struct {
			User struct {
				Name     string
				RealName string `json:"real_name"`
			}
		}
		if err := r.api.get(ctx, "users.info", url.Values{"user": {id}}, &answer); err != nil {
			r.log.Debug().Err(err).Msg("could not look up a name")
		}
		r.names[id] = cmp.Or(answer.User.RealName, answer.User.Name)
	}
	return r.names[id]
}

var errNoHistoryScope = bot.NewUserError(
	"amux cannot read this thread: that needs the scope channels:history, or groups:history in a private channel, "+
		"or mpim:history in a group message. Paste its text, or have the app's owner add the scope and reinstall the app.",
	"amux 无法读取此话题：这需要 channels:history 权限（私有频道为 groups:history，多人私信为 mpim:history）。"+
		"请直接粘贴内容，或请应用所有者添加该权限并重新安装应用。")

// A page is a part of a thread, oldest first.
type page struct {
	Messages []message
	Metadata struct {
		Next string `json:"next_cursor"`
	} `json:"response_metadata"`
}

func (r *reader) page(ctx context.Context, m message, query url.Values) (p page, err error) {
	query.Set("channel", m.Channel)
	query.Set("ts", string(m.Thread))
	if err = r.api.get(ctx, "conversations.replies", query, &p); hasCode(err, "missing_scope") {
		err = errNoHistoryScope
	}
	return p, err
}

// first fetches the message that began m's thread.
func (r *reader) first(ctx context.Context, m message) (bot.Quotation, error) {
	p, err := r.page(ctx, m, url.Values{"limit": {"1"}})
	at := slices.IndexFunc(p.Messages, func(first message) bool { return first.TS == m.Thread })
	if err != nil || at < 0 {
		return bot.Quotation{}, cmp.Or(err, errors.New("Slack has no such message"))
	}
	return r.quotation(m.Channel, p.Messages[at]), nil
}

// maxPages bounds the reading of a thread. Slack gives the latest replies last.
const maxPages = 50

// replies fetches those of m's thread between a time and m.
func (r *reader) replies(ctx context.Context, m message, since time.Time) (replies []bot.Quotation, _ error) {
	query := url.Values{"limit": {"200"}, "latest": {string(m.TS)}}
	if !since.IsZero() {
		query.Set("oldest", fmt.Sprintf("%d.%06d", since.Unix(), since.Nanosecond()/1000))
	}
	for range maxPages {
		p, err := r.page(ctx, m, query)
		if err != nil {
			return nil, err
		}
		for _, reply := range p.Messages {
			if reply.Thread == m.Thread && reply.Subtype != "tombstone" {
				replies = append(replies, r.quotation(m.Channel, reply))
			}
		}
		if p.Metadata.Next == "" {
			return replies, nil
		}
		query.Set("cursor", p.Metadata.Next)
	}
	return nil, errors.New("the thread is too long")
}
