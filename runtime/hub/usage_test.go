package hub

import (
	"database/sql"
	"path/filepath"
	"testing"
	"time"
)

// If counting a turn waited for the database, or kept others from reading it, this would hang until SQLite gave up.
func TestTurnsAreCountedWithoutWaitingForTheDatabase(t *testing.T) {
	f := newFixture(t)
	h := must(New(f.Options))
	defer h.Close()
	send(h, "a", owner, "", answer).wait()

	rival := must(sql.Open("sqlite", "file:"+filepath.Join(f.Home, "state.db")+"?_txlock=immediate&_pragma=busy_timeout(30000)"))
	defer rival.Close()
	lock := must(rival.BeginTx(t.Context(), nil))
	for range 3 {
		send(h, "a", owner, "", answer).wait()
		must(f.Store.Sessions().Last(t.Context(), "a"))
	}
	_ = lock.Rollback()

	turns := 0
	for _, day := range must(f.Store.Usage().Since(t.Context(), time.Time{})) {
		turns += day.Turns
	}
	if turns != 4 {
		t.Errorf("%d turns were counted", turns)
	}
}
