package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// fill makes the database in home about this many megabytes large, in rows the size of a stored answer.
func fill(tb testing.TB, home string, megabytes int) {
	tb.Helper()
	s, err := Open(tb.Context(), home)
	if err != nil {
		tb.Fatal(err)
	}
	defer s.Close()
	if _, err := s.db.Exec(`
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO exchanges SELECT 't' || i, 's' || (i / 20), i, hex(zeroblob(900)) FROM n`, 500*megabytes); err != nil {
		tb.Fatal(err)
	}
}

func TestALargeDatabaseIsCheckedHourlyAndAfterDamageIsFound(t *testing.T) {
	home := t.TempDir()
	path := filepath.Join(home, fileName)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	refused := func(when string) {
		t.Helper()
		if _, err := Reopen(t.Context(), home); !errors.Is(err, ErrDamaged) {
			t.Fatalf("%s, Reopen gave %v", when, err)
		}
	}
	fill(t, home, 5)
	s, err := Reopen(t.Context(), home)
	must(err)
	must(s.Close())
	data, err := os.ReadFile(path)
	must(err)
	clear(data[2<<20 : 3<<20])
	must(os.WriteFile(path, data, 0o600))

	must(os.Chtimes(path+checkedSuffix, time.Time{}, time.Now().Add(-checkEvery)))
	refused("an hour after the last check")
	must(os.Chtimes(path+checkedSuffix, time.Time{}, time.Now()))
	s, err = Reopen(t.Context(), home)
	must(err)
	if err := s.Verify(t.Context()); !errors.Is(err, ErrDamaged) {
		t.Errorf("Verify gave %v", err)
	}
	must(s.Close())
	refused("after Verify")
}

func BenchmarkReopen(b *testing.B) {
	for _, megabytes := range []int{1, 4, 100} {
		b.Run(fmt.Sprint("MB=", megabytes), func(b *testing.B) {
			home := b.TempDir()
			fill(b, home, megabytes)
			for b.Loop() {
				s, err := Reopen(b.Context(), home)
				if err != nil {
					b.Fatal(err)
				}
				_ = s.Close()
			}
		})
	}
}
