package team

import (
	"context"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"amux/gitops/refusal"
	"amux/runtime/hub"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills/shorten"
)

const (
	// maxOpen is how many open suggestions one sender may have.
	maxOpen = 20
	// maxText is the longest suggestion or reason, in characters.
	maxText = 4000
	// maxQuoted is how many bytes a suggestion keeps of a question, an answer or an attachment.
	maxQuoted = 64 << 10
	// thumbsDown is the text of the suggestion that a vote makes.
	thumbsDown = "👎"
)

// Suggest stores text as a suggestion about the Session's last answer. If the sender's 👎
// on that answer is an open suggestion, that one gets the text.
func (s *Suggestions) Suggest(ctx context.Context, t *hub.Turn, text string) (Suggestion, error) {
	exchanges, err := exchangesFor(ctx, t)
	if err != nil {
		return Suggestion{}, err
	}
	if err := checkLength(text); err != nil {
		return Suggestion{}, err
	}
	var last turn.Exchange
	if len(exchanges) > 0 {
		last = exchanges[len(exchanges)-1]
	} else {
		last.Revision = t.Status(ctx).Revision
	}
	earlier, err := s.table().About(ctx, last.Turn, t.Caller().Sender.ID)
	if err != nil {
		return Suggestion{}, err
	}
	t.ReadTextFiles(ctx)
	if one, found := bareVote(earlier); found {
		one.Text, one.Material = text, clip(t.Material())
		if reworded, err := s.table().Reword(ctx, one, !t.Caller().IsOwner()); reworded || err != nil {
			return one, err
		}
	}
	return s.add(ctx, t.Caller(), last, text, t.Material())
}

// bareVote finds the open suggestion that is only a 👎.
func bareVote(among []Suggestion) (Suggestion, bool) {
	for _, one := range among {
		if one.Text == thumbsDown && one.Status == state.SuggestionOpen {
			return one, true
		}
	}
	return Suggestion{}, false
}

// A Voted says what a vote did besides being counted.
type Voted struct {
	Made, Withdrawn int // the number of a suggestion, or zero
	// KeptPrivate says that a 👎 shared nothing, because its chat is private.
	KeptPrivate bool
	// Listed says that a 👎 in a private chat is shown to the owners, beside its answer in the Activity.
	Listed bool
}

// Vote counts a vote on one of the Session's answers, or on its last if answer is empty.
// Outside a private chat, a 👎 also makes a suggestion, unless the voter has one about that answer. A 👍 withdraws it.
func (s *Suggestions) Vote(ctx context.Context, t *hub.Turn, answer turn.ID, up bool) (Voted, error) {
	exchanges, err := exchangesFor(ctx, t)
	if err != nil {
		return Voted{}, err
	}
	at := len(exchanges) - 1
	if answer != "" {
		at = slices.IndexFunc(exchanges, func(x turn.Exchange) bool { return x.Turn == answer })
	}
	if at < 0 {
		return Voted{}, refusal.New(refusal.NotFound,
			"amux keeps only this Session's latest answers, and has none to count that vote for. "+
				"Send /suggest and what was wrong.")
	}
	caller, voted := t.Caller(), exchanges[at]
	listed, err := s.count(ctx, t, voted.Turn, up)
	if err != nil {
		return Voted{}, err
	}
	earlier, err := s.table().About(ctx, voted.Turn, caller.Sender.ID)
	if err != nil {
		return Voted{}, err
	}
	switch bare, found := bareVote(earlier); {
	case up && found:
		if withdrawn, err := s.table().Withdraw(ctx, bare.Number); !withdrawn {
			return Voted{}, err
		}
		return Voted{Withdrawn: bare.Number}, nil
	case up || len(earlier) > 0:
		return Voted{}, nil
	case caller.Conversation.Private:
		return Voted{KeptPrivate: !listed, Listed: listed}, nil
	}
	made, err := s.add(ctx, caller, voted, thumbsDown, "")
	return Voted{Made: made.Number}, err
}

// count adds a vote to the usage, and reports whether it is in the Activity too.
func (s *Suggestions) count(ctx context.Context, t *hub.Turn, answer turn.ID, up bool) (listed bool, _ error) {
	store := s.Pipeline.Store
	if err := store.Usage().Vote(ctx, t.Version(), answer, t.Caller().Sender.ID, up); err != nil || !t.OwnersRead() {
		return false, err
	}
	if up {
		return store.Activity().Vote(ctx, answer, state.Up)
	}
	return store.Activity().Vote(ctx, answer, state.Down)
}

// exchangesFor returns the Session's exchanges, if a person sent the turn's message.
func exchangesFor(ctx context.Context, t *hub.Turn) ([]turn.Exchange, error) {
	if t.Caller().Sender.Role == turn.Bot {
		return nil, refusal.New(refusal.NotAuthorized, "A bot may neither suggest nor vote. Ask a person to.")
	}
	return t.Exchanges(ctx)
}

func (s *Suggestions) add(
	ctx context.Context, caller turn.Caller, about turn.Exchange, text, material string,
) (Suggestion, error) {
	return s.store(ctx, caller, Suggestion{
		Expert: caller.Expert, Text: text, Material: clip(material),
		Question: clip(about.Question), Answer: clip(about.Answer),
		Turn: about.Turn, Revision: about.Revision, Labels: about.Labels, Private: caller.Conversation.Private,
	})
}

// store adds one, as made by the caller just now.
func (s *Suggestions) store(ctx context.Context, caller turn.Caller, one Suggestion) (Suggestion, error) {
	today, err := s.followExpert(ctx, one)
	if err != nil {
		return Suggestion{}, err
	}
	one.Labels, one.From, one.Conversation = today.Labels, caller.Sender.ID, caller.Conversation.Key
	one.Made = time.Now().UTC().Truncate(time.Second)
	one.Number, err = s.table().Add(ctx, one, maxOpen, !caller.IsOwner())
	return one, err
}

func checkLength(text string) error {
	if utf8.RuneCountInString(text) > maxText {
		return refusal.New(refusal.TooLarge, "That is over %d characters, so it was not stored. Say it more briefly.", maxText)
	}
	return nil
}

// clip cuts text to maxQuoted, and says so in it.
func clip(text string) string {
	if len(text) <= maxQuoted {
		return text
	}
	kept := shorten.Prefix(text, maxQuoted)
	return fmt.Sprintf("%s\n(%d more bytes were not kept)", kept, len(text)-len(kept))
}
