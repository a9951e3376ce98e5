package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"amux/bridge/bot"
)

// A payload is what an envelope holds: an event, or a click. The SDK's types are not used,
// because one field that they cannot decode would lose the whole message.
type payload struct {
	Type  string
	Event message

	User      struct{ ID string }
	Channel   struct{ ID string }
	Container struct {
		Channel string    `json:"channel_id"`
		Message timestamp `json:"message_ts"`
		Thread  timestamp `json:"thread_ts"`
	}
	Message message
	Actions []struct {
		Value string
		At    timestamp `json:"action_ts"`
	}
}

type message struct {
	Type, Subtype string
	Channel       string
	ChannelType   string `json:"channel_type"`
	TS            timestamp
	Thread        timestamp `json:"thread_ts"`
	User          string
	BotID         string `json:"bot_id"`
	AppID         string `json:"app_id"`
	Username      string
	Bot           struct{ Name string } `json:"bot_profile"`
	Profile       struct {
		Name string `json:"real_name"`
	} `json:"user_profile"`
	Text        string
	Blocks      []element
	Files       []file
	Attachments []attachment
	Edited      *struct{}

	Deleted timestamp `json:"deleted_ts"`
	Changed *message  `json:"message"`
}

func (m message) from() string { return cmp.Or(m.User, m.BotID, m.AppID) }

// isHuman looks past the user, because a program that posts with a person's token has that person as its user.
func (m message) isHuman() bool {
	return m.BotID == "" && m.AppID == "" && m.Subtype != "bot_message" && m.User != "USLACKBOT"
}

// spoken lists the subtypes of a message that someone has just written. Others are edits, joins and the like.
var spoken = []string{"", "file_share", "thread_broadcast", "me_message", "bot_message"}

// Parse implements bot.Events. A field that is missing or of the wrong type stays empty.
func (p *platform) Parse(event []byte) *bot.Incoming {
	var e payload
	_ = json.Unmarshal(event, &e) // it decodes what it can
	switch m := e.Event; {
	case e.Type == "block_actions" && len(e.Actions) > 0:
		return e.click()
	case m.Type != "message" && m.Type != "app_mention":
	case m.Subtype == "message_deleted":
		return &bot.Incoming{Kind: bot.Recall, ID: messageID(m.Channel, m.Deleted)}
	case m.Changed != nil && m.Changed.Subtype == "tombstone": // the deletion of a message that has replies
		return &bot.Incoming{Kind: bot.Recall, ID: messageID(m.Channel, m.Changed.TS)}
	case m.Edited == nil && slices.Contains(spoken, m.Subtype) && !p.isOwn(m):
		return p.newMessage(m)
	}
	return &bot.Incoming{Kind: bot.Ignore}
}

func (p *platform) isOwn(m message) bool {
	return m.User == p.self.UserID || m.BotID != "" && m.BotID == p.self.BotID
}

func (e payload) click() *bot.Incoming {
	action, channel := e.Actions[0], cmp.Or(e.Container.Channel, e.Channel.ID)
	card := messageID(channel, cmp.Or(e.Container.Message, e.Message.TS))
	r := &bot.Incoming{
		Kind: bot.Click, ID: strings.Join([]string{card, e.User.ID, string(action.At)}, "/"), From: e.User.ID, Human: true,
		Chat: channel, Written: action.At.time(), Message: card,
		Thread: threadID(channel, cmp.Or(e.Container.Thread, e.Message.Thread)),
	}
	_ = json.Unmarshal([]byte(action.Value), &r.Button) // a button without a command is refused
	return r
}

// newMessage reads a new message. A mention comes both as a message and as an app_mention, which get one ID.
func (p *platform) newMessage(m message) *bot.Incoming {
	id, said := messageID(m.Channel, m.TS), readText(m.Text, p.self.UserID)
	reader := &reader{platform: p, names: map[string]string{}}
	r := &bot.Incoming{
		Kind: bot.Answer, ID: id, From: m.from(), Human: m.isHuman(),
		Chat: m.Channel, Private: m.ChannelType == "im" || m.ChannelType == "" && strings.HasPrefix(m.Channel, "D"),
		Written: m.TS.time(), Message: id, MentionsBot: said.mentionsBot || m.Type == "app_mention",
		Text: said.words, MentionsOthers: said.mentionsOthers,
		Read: func(ctx context.Context) bot.Content { return reader.read(ctx, m) },
	}
	if m.Thread != "" && m.Thread != m.TS {
		root := messageID(m.Channel, m.Thread)
		r.Thread, r.Root, r.Parent = threadID(m.Channel, m.Thread), root, root
		r.Quote = func(ctx context.Context) (bot.Quotation, error) { return reader.first(ctx, m) }
		r.Replies = func(ctx context.Context, since time.Time) ([]bot.Quotation, error) {
			return reader.replies(ctx, m, since)
		}
	}
	if at := slices.IndexFunc(m.Attachments, func(a attachment) bool { return a.Forwarded }); at >= 0 {
		r.Parent = messageID(m.Attachments[at].Channel, m.Attachments[at].TS)
	}
	if m.Text == "" && len(m.Files)+len(m.Blocks)+len(m.Attachments) == 0 {
		r.Unreadable = bot.ErrUnreadable
	}
	return r
}

// A timestamp is Slack's ts: seconds, a dot and microseconds. It dates a message, and names it within its channel.
type timestamp string

// time is zero if ts is malformed. It never goes through a float, which would lose the last digits.
func (ts timestamp) time() time.Time {
	whole, fraction, _ := strings.Cut(string(ts), ".")
	seconds, err := strconv.ParseUint(whole, 10, 40)
	nanoseconds, fractionErr := strconv.ParseUint((fraction + "000000000")[:9], 10, 32)
	if err != nil || fractionErr != nil {
		return time.Time{}
	}
	return time.Unix(int64(seconds), int64(nanoseconds))
}

// messageID names a message among those of every channel. It is empty if either part is.
func messageID(channel string, ts timestamp) string {
	if channel == "" || ts == "" {
		return ""
	}
	return channel + "/" + string(ts)
}

// threadID names the thread under a message, which has another anchor than that message.
func threadID(channel string, root timestamp) string {
	if id := messageID(channel, root); id != "" {
		return id + "/thread"
	}
	return ""
}

// splitID undoes messageID and threadID.
func splitID(id string) (channel, ts string) {
	channel, ts, _ = strings.Cut(strings.TrimSuffix(id, "/thread"), "/")
	return channel, ts
}
