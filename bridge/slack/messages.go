package slack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	sdk "github.com/slack-go/slack"

	"amux/bridge/bot"
)

const (
	// cardOverhead is how much of a message with a part of a diff is reserved for its title and its blocks.
	cardOverhead = 2000
	// busyEmoji is the reaction on a message whose turn is running.
	busyEmoji = "eyes"
)

// Traits implements bot.Messages. Slack may drop part of a burst, and it trims and styles plain text.
func (p *platform) Traits() bot.Traits {
	const bytesPerCharacter = 3
	return bot.Traits{
		Rate: 1, Burst: 1, MaxCard: bytesPerCharacter * maxMessage, MaxText: maxMessage, ListRows: 15, CommandMark: "!",
	}
}

// SplitDiff implements bot.Messages.
func (p *platform) SplitDiff(diff string) []string {
	return split(diff, maxMessage-cardOverhead, func(part string) int { return encodedLength(part) - len(`""`) })
}

// Card implements bot.Messages.
func (p *platform) Card(c bot.Card) bot.Message {
	if blocks := draw(c); blocks != nil {
		return p.message(notification(c), blocks)
	}
	return nil
}

// Text implements bot.Messages.
func (p *platform) Text(text string) (messages []bot.Message) {
	for _, piece := range split(escapeMentions(text), maxText, func(part string) int { return length(escaper.Replace(part)) }) {
		if strings.TrimSpace(piece) != "" { // Slack refuses a blank message
			messages = append(messages, p.message(escaper.Replace(piece), nil))
		}
	}
	return messages
}

// message takes text that is escaped already.
func (p *platform) message(text string, blocks []sdk.Block) bot.Message {
	return func(ctx context.Context, to bot.Target) (bot.Sent, error) {
		channel, thread := p.locate(ctx, to)
		options := append(inert(text, thread), sdk.MsgOptionDisableLinkUnfurl(), sdk.MsgOptionDisableMediaUnfurl())
		if blocks != nil {
			options = append(options, sdk.MsgOptionBlocks(blocks...))
		}
		var ts string
		err := p.api.call(ctx, longRetry, func() (err error) {
			if _, ts, err = p.api.web.PostMessageContext(ctx, channel, options...); err == nil && timestamp(ts).time().IsZero() {
				return errors.New("Slack did not say that it took the message")
			}
			return err
		})
		return sent(channel, ts, thread), err
	}
}

// inert returns the options of a message whose text Slack is not to read as markup.
func inert(text, thread string) []sdk.MsgOption {
	options := []sdk.MsgOption{sdk.MsgOptionText(text, false), sdk.MsgOptionDisableMarkdown()}
	if thread != "" {
		options = append(options, sdk.MsgOptionTS(thread))
	}
	return options
}

func sent(channel, ts, thread string) bot.Sent {
	return bot.Sent{ID: messageID(channel, timestamp(ts)), Thread: threadID(channel, timestamp(thread)), At: timestamp(ts).time()}
}

// locate returns the channel that a message goes to, and the ts of its thread if it has one.
func (p *platform) locate(ctx context.Context, to bot.Target) (channel, thread string) {
	if to.Chat == "" {
		direct, _, _, err := p.api.web.OpenConversationContext(ctx, &sdk.OpenConversationParameters{Users: []string{to.Person}})
		if err != nil || direct == nil {
			return to.Person, "" // chat.postMessage takes a member ID too
		}
		return cmp.Or(direct.ID, to.Person), ""
	}
	// A conversation that began with a forwarded preview may have its root in another channel.
	if in, root := splitID(cmp.Or(to.Thread, to.Message)); in == to.Chat && (to.InThread || to.Thread != "") {
		thread = root
	}
	return to.Chat, thread
}

// whisper shows text to whoever clicked, and to nobody else.
func (p *platform) whisper(ctx context.Context, click *bot.Incoming, text string) error {
	_, thread := splitID(click.Thread)
	return p.api.call(ctx, shortRetry, func() error {
		_, err := p.api.web.PostEphemeralContext(ctx, click.Chat, click.From, inert(escaper.Replace(text), thread)...)
		return err
	})
}

// Update implements bot.Messages.
func (p *platform) Update(ctx context.Context, message string, c bot.Card) error {
	blocks := draw(c)
	if blocks == nil {
		return errors.New("it no longer fits in a message")
	}
	channel, ts := splitID(message)
	return p.api.call(ctx, shortRetry, func() error {
		_, _, _, err := p.api.web.UpdateMessageContext(ctx, channel, ts, sdk.MsgOptionText(notification(c), false),
			sdk.MsgOptionBlocks(blocks...))
		return err
	})
}

// MarkBusy implements bot.Messages. It gives up soon, since a late marker tells nobody anything.
func (p *platform) MarkBusy(ctx context.Context, message string) (string, error) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := p.api.explain(p.api.web.AddReactionContext(ctx, busyEmoji, sdk.NewRefToMessage(splitID(message)))); err != nil {
		return "", err
	}
	return busyEmoji, nil
}

// UnmarkBusy implements bot.Messages.
func (p *platform) UnmarkBusy(ctx context.Context, message, reaction string) error {
	return p.api.call(ctx, longRetry, func() error {
		return p.api.web.RemoveReactionContext(ctx, reaction, sdk.NewRefToMessage(splitID(message)))
	})
}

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
				Reader: bytes.NewReader(data), FileSize: len(data), Filename: name, Title: name, Channel: channel,
				ThreadTimestamp: thread,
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
