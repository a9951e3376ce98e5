package feishu

import (
	"context"
	"errors"

	"amux/bridge/bot"
	"amux/bridge/feishu/internal/card"
	"amux/bridge/feishu/openapi"
	"amux/runtime/turn"
)

const (
	// chatRate is how many messages a second one chat takes.
	chatRate = 5
	// cardRows is how many rows with a button stay within a card's 200 elements and 30 KB.
	cardRows = 20
	// cardOverhead is how many bytes of a card with a part of a diff are reserved for its title and code fence.
	cardOverhead = 1000
	// busyEmoji is the reaction on a message whose turn is running.
	busyEmoji = "Typing"
)

// The methods in this file implement bot.Messages.

func (p *platform) Traits() bot.Traits {
	return bot.Traits{
		Rate: chatRate, Burst: chatRate, MaxCard: openapi.MaxCard, MaxText: openapi.MaxText, ListRows: cardRows, PlainDiffs: true,
	}
}

func (p *platform) Verbatim(text string) bool { return card.Verbatim(text) }

func (p *platform) SplitDiff(diff string) []string {
	return card.Split(diff, openapi.MaxCard-cardOverhead)
}

func (p *platform) Card(c bot.Card) bot.Message {
	if drawn, ok := card.Draw(c); ok {
		return p.message(drawn)
	}
	return nil
}

func (p *platform) Text(text string) (messages []bot.Message) {
	for _, content := range card.Texts(text) {
		messages = append(messages, p.message(content))
	}
	return messages
}

func (p *platform) File(name string, data []byte) bot.Message {
	return func(ctx context.Context, to bot.Target) (bot.Sent, error) {
		if (turn.SentFile{Data: data}).PictureType() != "" && len(data) <= openapi.MaxPicture {
			picture, err := p.api.UploadPicture(ctx, data)
			if err == nil {
				return p.message(picture)(ctx, to)
			}
			p.log.Warn().Err(err).Msg("a picture was refused, as one of too many pixels is, so it goes as a file")
		}
		attached, err := p.api.Upload(ctx, name, data)
		if err != nil {
			// Not wrapped, so that another form is tried: the chat may take text even if uploads are blocked.
			return bot.Sent{}, errors.New("the file could not be uploaded: " + err.Error())
		}
		return p.message(attached)(ctx, to)
	}
}

func (p *platform) message(content openapi.Content) bot.Message {
	return func(ctx context.Context, to bot.Target) (bot.Sent, error) {
		sent, err := p.api.Send(ctx, openapi.Target{
			Chat: to.Chat, Message: to.Message, InThread: to.InThread, Person: to.Person,
		}, content)
		return bot.Sent{ID: sent.ID, Thread: sent.Thread, At: sent.At.Time}, err
	}
}

func (p *platform) Update(ctx context.Context, message string, c bot.Card) error {
	drawn, _ := card.Draw(c) // Feishu refuses one that is too large
	return p.api.Update(ctx, message, drawn)
}

func (p *platform) MarkBusy(ctx context.Context, message string) (string, error) {
	return p.api.React(ctx, message, busyEmoji)
}

func (p *platform) UnmarkBusy(ctx context.Context, message, reaction string) error {
	return p.api.Unreact(ctx, message, reaction)
}
