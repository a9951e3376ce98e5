package bot

import (
	"context"
	"fmt"

	"amux/runtime/state"
)

// markBusy puts the busy marker on a message. The turn does not wait for that, or depend on it.
func (b *Bot) markBusy(message string) (unmark func()) {
	marker, added := state.BusyMarker{Message: message}, make(chan struct{})
	go func() {
		defer close(added)
		defer b.recoverPanic(nil)
		var err error
		if marker.Reaction, err = b.platform.MarkBusy(b.posts, message); err != nil {
			b.log.Debug().Err(err).Msg("could not mark a message as busy")
		} else if err := b.inbox.SaveBusyMarker(b.posts, marker); err != nil {
			b.log.Warn().Err(err).Msg("could not record a busy marker")
		}
	}()
	return func() {
		if <-added; marker.Reaction != "" {
			b.unmarkBusy(b.posts, marker)
		}
	}
}

// unmarkBusy takes a marker off. If the platform cannot be reached, the next start tries again.
func (b *Bot) unmarkBusy(ctx context.Context, marker state.BusyMarker) {
	if err := b.platform.UnmarkBusy(ctx, marker.Message, marker.Reaction); b.platform.Classify(err) == Temporary {
		return
	}
	if err := b.inbox.DeleteBusyMarker(ctx, marker); err != nil {
		b.log.Warn().Err(err).Msg("could not record that a busy marker was removed")
	}
}

// removeStaleMarkers takes off, in the background, the markers that an earlier process left on.
func (b *Bot) removeStaleMarkers(ctx context.Context) error {
	markers, err := b.inbox.BusyMarkers(ctx)
	if err != nil {
		return fmt.Errorf("read its busy markers: %w", err)
	}
	b.running.Go(func() {
		defer b.recoverPanic(nil)
		for _, marker := range markers {
			b.unmarkBusy(ctx, marker)
		}
	})
	return nil
}
