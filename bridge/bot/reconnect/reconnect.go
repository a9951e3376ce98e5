// Package reconnect keeps a connection to a chat service, and paces the attempts.
package reconnect

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/rs/zerolog"
)

const (
	// stableTime is how long a connection must last for the backoff to start again from its shortest wait.
	stableTime = 30 * time.Second
	// maxFirstRetry is the longest wait after a connection is lost, however often that happens.
	maxFirstRetry = 4 * time.Second
)

// Backoff says how long to wait between attempts to reach a service.
func Backoff() backoff.BackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: 400 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: time.Minute,
	}
}

// Loop calls hold until ctx ends, and logs why each call returned. Hold makes one
// connection, calls connected, and returns when the connection is lost.
func Loop(ctx context.Context, log zerolog.Logger, hold func(connected func()) error) {
	delay := Backoff()
	for {
		var connectedAt time.Time
		err := hold(func() {
			log.Info().Msg("connected")
			connectedAt = time.Now()
		})
		if ctx.Err() != nil {
			return
		}
		wait := nextDelay(delay, connectedAt)
		log.Warn().Err(err).Stringer("retry_in", wait.Round(time.Millisecond)).Msg("not connected")
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// nextDelay returns the wait after an attempt to connect. ConnectedAt is zero if it failed.
func nextDelay(delay backoff.BackOff, connectedAt time.Time) time.Duration {
	if connectedAt.IsZero() {
		return delay.NextBackOff()
	}
	if time.Since(connectedAt) >= stableTime {
		delay.Reset()
	}
	return min(delay.NextBackOff(), maxFirstRetry)
}
