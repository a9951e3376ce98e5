package slack

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	sdk "github.com/slack-go/slack"

	"amux/bridge/bot"
)

// fetchRetry is how long a turn waits for what its message quotes or attaches, while Slack is throttling that.
const fetchRetry = 30 * time.Second

// A file is one that someone has attached to a message.
type file struct {
	Name, Mimetype string
	Size           int64
	URL            string `json:"url_private"`
	DownloadURL    string `json:"url_private_download"`
}

var (
	webPage   = regexp.MustCompile(`^\s*(?i:<!doctype html|<html)`)
	errSignIn = errors.New("Slack sent its sign-in page instead; the app needs the scope files:read, and then to be reinstalled")
)

// attach adds a file of a message to c, yet to be fetched.
func (p *platform) attach(c *bot.Content, f file) {
	attached := bot.File{Name: cmp.Or(f.Name, "a file"), Fetch: func(ctx context.Context, limit int64) ([]byte, error) {
		return p.download(ctx, f, limit)
	}}
	switch class, format, _ := strings.Cut(f.Mimetype, "/"); {
	case class == "image" && format != "svg+xml":
		c.Pictures = append(c.Pictures, attached)
	case class == "video", class == "audio":
		c.LeftOut = true
	default:
		c.Files = append(c.Files, attached)
	}
}

// download returns at most limit bytes of a file. The SDK sends the token to no host but Slack's and base_url's.
func (p *platform) download(ctx context.Context, f file, limit int64) ([]byte, error) {
	var body boundedBuffer
	err := p.api.call(ctx, fetchRetry, func() error {
		body = boundedBuffer{limit: int(limit)}
		if err := p.api.web.GetFileContext(ctx, cmp.Or(f.URL, f.DownloadURL), &body); !errors.Is(err, errFull) {
			return err
		}
		return nil
	})
	isHTML := strings.Contains(f.Mimetype, "html") || strings.Contains(f.Name, ".htm")
	isThatPage := isHTML && int64(len(body.data)) == min(f.Size, limit)
	if webPage.Match(body.data) && !isThatPage {
		return nil, errSignIn
	}
	return body.data, err
}

// A boundedBuffer keeps the first bytes that are written to it, and then fails with errFull.
type boundedBuffer struct {
	data  []byte
	limit int
}

var errFull = errors.New("the buffer is full")

func (b *boundedBuffer) Write(p []byte) (n int, err error) {
	if n = min(len(p), b.limit-len(b.data)); n < len(p) {
		err = errFull
	}
	b.data = append(b.data, p[:n]...)
	return n, err
}

var errNoHistoryScope = bot.NewUserError(
	"amux cannot read the first message of this thread: that needs the scope channels:history, or groups:history in a private channel. Paste its text, or have the app's owner add the scope and reinstall the app.",
	"amux 无法读取此话题的第一条消息：这需要 channels:history 权限（私有频道为 groups:history）。请直接粘贴内容，或请应用所有者添加该权限并重新安装应用。")

// quote fetches the message that began a thread.
func (p *platform) quote(ctx context.Context, root string) (quoted bot.Content, err error) {
	channel, ts := splitID(root)
	var thread []sdk.Message
	err = p.api.call(ctx, fetchRetry, func() (err error) {
		thread, _, _, err = p.api.web.GetConversationRepliesContext(ctx, &sdk.GetConversationRepliesParameters{
			ChannelID: channel, Timestamp: ts, Limit: 1,
		})
		return err
	})
	switch {
	case hasCode(err, "missing_scope"):
		return quoted, errNoHistoryScope
	case err != nil || len(thread) == 0:
		return quoted, cmp.Or(err, errors.New("Slack has no such message"))
	}
	first := thread[0]
	quoted.Text = cmp.Or(cardText(first.Blocks), readText(first.Text, "").words)
	for _, f := range first.Files {
		p.attach(&quoted, file{f.Name, f.Mimetype, int64(f.Size), f.URLPrivate, f.URLPrivateDownload})
	}
	return quoted, nil
}

// cardText returns the words of an app's message, whose text is only a notification. A person's message has none of these blocks.
func cardText(blocks sdk.Blocks) string {
	var texts []string
	for _, block := range blocks.BlockSet {
		switch block := block.(type) {
		case *sdk.MarkdownBlock:
			texts = append(texts, block.Text)
		case *sdk.SectionBlock:
			if block.Text != nil {
				texts = append(texts, block.Text.Text)
			}
		}
	}
	return strings.Join(texts, "\n")
}
