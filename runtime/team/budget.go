package team

import (
	"context"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/state"
	"amux/runtime/turn"
)

// A Budget limits the tokens that anyone but an owner uses in a day, in their turns and in the Tasks that those start.
type Budget struct {
	Store *state.Store
	// DailyTokens counts input and output together. If it is nil, there is no limit.
	DailyTokens *int
}

// Check refuses a caller who has used up today's tokens.
func (b Budget) Check(ctx context.Context, caller turn.Caller) error {
	if b.DailyTokens == nil || caller.Sender.Role == turn.Owner {
		return nil
	}
	now := time.Now()
	used, err := b.Store.Usage().TokensOn(ctx, now, caller.Sender.ID)
	if err != nil || used < *b.DailyTokens {
		return err
	}
	lifts := startOfDay(now, 1)
	minutes := int(lifts.Sub(now).Minutes()) + 1
	return refusal.New(refusal.OverBudget,
		"You have used %d tokens today, and the daily limit is %d. It lifts at %s, in %d h %d min. "+
			"Ask again then, or ask an owner to raise it.",
		used, *b.DailyTokens, lifts.Format("2006-01-02 15:04 MST"), minutes/60, minutes%60)
}

// startOfDay returns the first moment of the day that is some days after now's.
func startOfDay(now time.Time, days int) time.Time {
	noon := time.Date(now.Year(), now.Month(), now.Day()+days, 12, 0, 0, 0, now.Location())
	start := time.Date(noon.Year(), noon.Month(), noon.Day(), 0, 0, 0, 0, now.Location())
	if start.Day() != noon.Day() { // a change of the clocks skips that midnight
		_, start = start.ZoneBounds()
	}
	return start
}
