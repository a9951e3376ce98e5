package team

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// quietTime is the least time between two notices to the owners, and between two tries of one notice.
	quietTime = time.Hour
	// lookEvery is how often Deliver looks for what time or another process has made due.
	lookEvery = 30 * time.Second
	// answerWithin is how long after a suggestion is closed amux keeps trying to tell its sender.
	answerWithin = 30 * 24 * time.Hour
)

// A Courier posts news of suggestions outside any turn, in one bot's or one terminal's chats.
type Courier struct {
	// Prefix begins the Key of each of its conversations.
	Prefix string
	// TellOwners tells the owners, in private, of new suggestions.
	TellOwners func(context.Context, []Suggestion) error
	// TellSender tells the conversation in which a suggestion was made what became of it.
	TellSender func(context.Context, Suggestion) error
}

// Deliver has c post whatever is due, until ctx ends. What is due is stored, so it outlives a restart.
func (s *Suggestions) Deliver(ctx context.Context, c Courier) {
	wake := make(chan struct{}, 1)
	s.couriers.Store(wake, nil)
	defer s.couriers.Delete(wake)
	d := delivery{Suggestions: s, Courier: c, failed: map[int]time.Time{}}
	s.closeCommitted(ctx)
	for {
		if err := errors.Join(d.announce(ctx), d.answer(ctx)); err != nil && ctx.Err() == nil {
			s.Log.Warn().Err(err).Msg("could not pass on news of a suggestion, and will try again")
		}
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(lookEvery):
		}
	}
}

// Wake has each Deliver look now for what is due. It does not wait.
func (s *Suggestions) Wake() {
	for wake := range s.couriers.Range {
		select {
		case wake.(chan struct{}) <- struct{}{}:
		default:
		}
	}
}

// A delivery is the state of one Deliver.
type delivery struct {
	*Suggestions
	Courier

	// failed holds when a notice last failed, by its suggestion's number. The owners' has 0.
	failed map[int]time.Time
}

func (d delivery) announce(ctx context.Context) error {
	news, err := d.table().Unannounced(ctx, d.Prefix, time.Now().Add(-quietTime))
	if err != nil || len(news) == 0 {
		return err
	}
	if err := d.followExperts(ctx, news); err != nil {
		return err
	}
	return d.try(0, func() error {
		if err := d.TellOwners(ctx, news); err != nil {
			return fmt.Errorf("tell the owners: %w", err)
		}
		return d.table().MarkAnnounced(context.WithoutCancel(ctx), d.Prefix, news[len(news)-1].Number)
	})
}

func (d delivery) answer(ctx context.Context) error {
	closed, err := d.table().Unanswered(ctx, d.Prefix, time.Now().Add(-answerWithin))
	errs := []error{err}
	for _, one := range closed {
		errs = append(errs, d.try(one.Number, func() error {
			if err := d.TellSender(ctx, one); err != nil {
				return fmt.Errorf("tell the sender of suggestion %d: %w", one.Number, err)
			}
			return d.table().MarkAnswered(context.WithoutCancel(ctx), one.Number)
		}))
	}
	return errors.Join(errs...)
}

// try posts a notice unless it has failed lately, since even a refused post counts against a chat's quota.
func (d delivery) try(notice int, post func() error) error {
	if time.Since(d.failed[notice]) < quietTime {
		return nil
	}
	delete(d.failed, notice)
	err := post()
	if err != nil {
		d.failed[notice] = time.Now()
	}
	return err
}
