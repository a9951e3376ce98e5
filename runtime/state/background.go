package state

import (
	"context"
	"database/sql"
	"sync"
)

// A backgroundWriter makes the writes that no turn should wait for. It has its own
// connection, so that while it waits for another process's lock, reads go on.
type backgroundWriter struct {
	db *sql.DB

	mu      sync.Mutex
	pending []backgroundWrite
	idle    chan struct{} // closes when nothing is pending; nil if that is so now
}

type backgroundWrite struct {
	work   func(context.Context, *sql.Tx) error
	failed func(error)
}

// add queues work and returns at once. If it cannot be stored, failed is called.
func (w *backgroundWriter) add(work func(context.Context, *sql.Tx) error, failed func(error)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(w.pending, backgroundWrite{work, failed})
	if w.idle == nil {
		w.idle = make(chan struct{})
		go w.drain()
	}
}

// drain writes all that is pending in one transaction, until nothing is.
func (w *backgroundWriter) drain() {
	ctx := context.Background()
	for batch := w.take(); len(batch) > 0; batch = w.take() {
		err := transact(ctx, w.db, func(tx *sql.Tx) error {
			for _, write := range batch {
				if err := write.work(ctx, tx); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			for _, write := range batch {
				write.failed(err)
			}
		}
	}
}

func (w *backgroundWriter) take() (batch []backgroundWrite) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if batch, w.pending = w.pending, nil; len(batch) == 0 {
		close(w.idle)
		w.idle = nil
	}
	return batch
}

// wait returns once every write that was added before it has been tried.
func (w *backgroundWriter) wait(ctx context.Context) error {
	w.mu.Lock()
	idle := w.idle
	w.mu.Unlock()
	if idle == nil {
		return nil
	}
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
