package slack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	sdk "github.com/slack-go/slack"

	"amux/bridge/bot"
)

// shareTime is how long an uploaded file has to appear in its channel.
const shareTime = 20 * time.Second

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
