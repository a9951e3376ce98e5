package reconnect

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestFlappingConnectionBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, lifetime := range []time.Duration{0, 100 * time.Millisecond, time.Second, 10 * time.Second} {
			delay := Backoff()
			var connected []time.Time
			for i := range 100 {
				connected = append(connected, time.Now())
				if i >= 12 && time.Since(connected[i-12]) <= 20*time.Second {
					t.Fatalf("connections that last %v: 13 of them in %v", lifetime, time.Since(connected[i-12]))
				}
				time.Sleep(lifetime)
				wait := nextDelay(delay, connected[i])
				if wait >= 5*time.Second {
					t.Fatalf("a lost connection is first retried after %v", wait)
				}
				time.Sleep(wait)
			}
			if wait := nextDelay(delay, time.Time{}); wait < 30*time.Second {
				t.Errorf("after all that, a failed attempt waits only %v", wait)
			}
			if wait := nextDelay(delay, time.Now().Add(-stableTime)); wait > time.Second {
				t.Errorf("a stable connection is first retried after %v", wait)
			}
		}
	})
}
