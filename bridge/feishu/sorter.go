package feishu

import (
	"slices"
	"sync"
	"time"
)

// settleTime is how long a request waits for any that were written before it.
// The SDK gives each event a goroutine of its own, so they overtake each other.
const settleTime = 200 * time.Millisecond

// A sorter passes requests on in the order in which they were written.
type sorter struct {
	added chan struct{} // signals that line has grown; closed when it never will again

	mu   sync.Mutex
	line []waiting
}

type waiting struct {
	*request
	due   time.Time
	isNew <-chan bool
}

func newSorter() sorter { return sorter{added: make(chan struct{}, 1)} }

// add lines r up. The caller must then send whether to pass it on.
func (s *sorter) add(r *request) chan<- bool {
	isNew := make(chan bool, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	at := len(s.line)
	for at > 0 && !r.written.IsZero() && s.line[at-1].written.After(r.written) {
		at--
	}
	s.line = slices.Insert(s.line, at, waiting{r, time.Now().Add(settleTime), isNew})
	select {
	case s.added <- struct{}{}:
	default:
	}
	return isNew
}

// close follows the last add.
func (s *sorter) close() { close(s.added) }

// release calls pass for each request in turn, until the sorter is closed and empty.
func (s *sorter) release(pass func(*request)) {
	for range s.added {
		for first, ok := s.take(); ok; first, ok = s.take() {
			if <-first.isNew {
				pass(first.request)
			}
		}
	}
}

// take removes the first in line, once it has settled.
func (s *sorter) take() (first waiting, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.line) > 0 {
		first = s.line[0]
		wait := time.Until(first.due)
		if wait <= 0 {
			s.line[0], s.line = waiting{}, s.line[1:]
			return first, true
		}
		s.mu.Unlock()
		time.Sleep(wait)
		s.mu.Lock()
	}
	return first, false
}
