package slack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	sdk "github.com/slack-go/slack"

	"amux/bridge/internal/bot"
)

const (
	// shareTime is how long an uploaded file has to appear in its channel.
	shareTime = 20 * time.Second
	// fetchRetry is how long a turn waits for what its message quotes or attaches, while Slack is throttling that.
	fetchRetry = 30 * time.Second
)

// File implements bot.Messages. Slack shares a file some time after it has accepted it, and a
// later post can overtake it. So the file counts as sent only once Slack lists the share.
func (p *platform) File(name string, data []byte) bot.Message {
	return func(ctx context.Context, to bot.Target) (bot.Sent, error) {
		channel, thread := p.locate(ctx, to)
		var uploaded *sdk.FileSummary
		err := p.api.call(ctx, longRetry, func() (err error) {
			uploaded, err = p.api.web.UploadFileContext(ctx, sdk.UploadFileParameters{
				Reader: bytes.NewReader(data), FileSize: len(data), Filename: name, Title: name, Channel: channel, ThreadTimestamp: thread,
			})
			return err
		})
		if err != nil {
			return bot.Sent{}, fmt.Errorf("the file could not be uploaded: %w", err)
		}
		ts, err := p.awaitShare(ctx, uploaded.ID, channel)
		return sent(channel, ts, thread), err
	}
}

// awaitShare returns the ts of the message that shows a file.
func (p *platform) awaitShare(ctx context.Context, id, channel string) (string, error) {
	return backoff.Retry(ctx, func() (string, error) {
		var info *sdk.File
		err := p.api.call(ctx, shareTime, func() (err error) {
			info, _, _, err = p.api.web.GetFileInfoContext(ctx, id, 1, 1)
			return err
		})
		if err != nil {
			return "", backoff.Permanent(fmt.Errorf("the file could not be found after its upload: %w", err))
		}
		if shares := slices.Concat(info.Shares.Public[channel], info.Shares.Private[channel]); len(shares) > 0 {
			return shares[0].Ts, nil
		}
		return "", errors.New("Slack took the file, but has not shown it")
	}, backoff.WithMaxElapsedTime(shareTime))
}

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

// attachment returns a file of a message, yet to be fetched.
func (p *platform) attachment(f file) bot.File {
	return bot.File{Name: cmp.Or(f.Name, "a file"), Fetch: func(ctx context.Context, limit int64) ([]byte, error) {
		if f.Size > limit {
			return nil, bot.ErrTooLarge
		}
		var body boundedBuffer
		err := p.api.call(ctx, fetchRetry, func() error {
			body = boundedBuffer{limit: limit}
			return p.api.web.GetFileContext(ctx, cmp.Or(f.URL, f.DownloadURL), &body)
		})
		isThePage := int64(len(body.data)) == f.Size && (strings.Contains(f.Mimetype, "html") || strings.Contains(f.Name, ".htm"))
		if webPage.Match(body.data) && !isThePage {
			return nil, errSignIn
		}
		return body.data, err
	}}
}

// A boundedBuffer refuses to grow past its limit. A file's stated size is not relied on.
type boundedBuffer struct {
	data  []byte
	limit int64
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if int64(len(b.data)+len(p)) > b.limit {
		return 0, bot.ErrTooLarge
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

var errNoHistoryScope = bot.NewUserError(
	"amux cannot read the first message of this thread: that needs the scope channels:history, or groups:history in a private channel. Paste its text, or have the app's owner add the scope and reinstall the app.",
	"amux 无法读取此话题的第一条消息：这需要 channels:history 权限（私有频道为 groups:history）。请直接粘贴内容，或请应用所有者添加该权限并重新安装应用。")

// quote fetches the text of the message that began a thread, and its text files.
func (p *platform) quote(ctx context.Context, root string) (string, error) {
	channel, ts := splitID(root)
	var thread []sdk.Message
	err := p.api.call(ctx, fetchRetry, func() (err error) {
		thread, _, _, err = p.api.web.GetConversationRepliesContext(ctx, &sdk.GetConversationRepliesParameters{ChannelID: channel, Timestamp: ts, Limit: 1})
		return err
	})
	switch {
	case hasCode(err, "missing_scope"):
		return "", errNoHistoryScope
	case err != nil || len(thread) == 0:
		return "", cmp.Or(err, errors.New("Slack has no such message"))
	}
	first := thread[0]
	texts := []string{cmp.Or(cardText(first.Blocks), readText(first.Text, "").words)}
	for _, f := range first.Files {
		text, err := p.attachment(file{f.Name, f.Mimetype, int64(f.Size), f.URLPrivate, f.URLPrivateDownload}).Read(ctx)
		if err != nil {
			text = "(" + err.Error() + ")"
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, "\n"), nil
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
