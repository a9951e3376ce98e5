package bot

import (
	"slices"
	"sync"
	"time"
)

// settleTime is how long a message waits for any that were written before it.
// Each event has a goroutine of its own, so they can arrive out of order.
const settleTime = 200 * time.Millisecond

// A sorter passes messages on in the order in which they were written.
type sorter struct {
	added chan struct{} // signalled after each add, and closed by close

	mu    sync.Mutex
	queue []queuedEvent
}

type queuedEvent struct {
	*Incoming
	due   time.Time
	isNew <-chan bool
}

func newSorter() sorter { return sorter{added: make(chan struct{}, 1)} }

// add queues a message. The caller must then send true to have it passed on, or false to drop it.
func (s *sorter) add(in *Incoming) chan<- bool {
	isNew := make(chan bool, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	at := len(s.queue)
	for at > 0 && !in.Written.IsZero() && s.queue[at-1].Written.After(in.Written) {
		at--
	}
	s.queue = slices.Insert(s.queue, at, queuedEvent{in, time.Now().Add(settleTime), isNew})
	select {
	case s.added <- struct{}{}:
	default:
	}
	return isNew
}

// close must be called after the last add.
func (s *sorter) close() { close(s.added) }

// release calls pass for each message in turn, until the sorter is closed and empty.
func (s *sorter) release(pass func(*Incoming)) {
	for range s.added {
		for first, ok := s.take(); ok; first, ok = s.take() {
			if <-first.isNew {
				pass(first.Incoming)
			}
		}
	}
}

// take removes the first request from the queue, once it has waited for settleTime.
func (s *sorter) take() (first queuedEvent, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queue) > 0 {
		first = s.queue[0]
		wait := time.Until(first.due)
		if wait <= 0 {
			s.queue[0], s.queue = queuedEvent{}, s.queue[1:]
			return first, true
		}
		s.mu.Unlock()
		time.Sleep(wait)
		s.mu.Lock()
	}
	return first, false
}
