package state

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"
	"time"

	"amux/runtime/turn"
	"amux/skills"
)

// homeAt returns a home whose database has an earlier schema, and has run statement.
func homeAt(t *testing.T, schema int, statement string) string {
	t.Helper()
	dir, h := t.TempDir(), testHome{t: t}
	db, err := connect(filepath.Join(dir, fileName), "OFF")
	h.check(err)
	h.Store = &Store{db: db}
	names, err := fs.Glob(migrations, "migrations/*.sql")
	h.check(err)
	for _, name := range names[:schema] {
		script, err := migrations.ReadFile(name)
		h.check(err)
		h.exec(string(script))
	}
	h.exec(fmt.Sprintf("%s; PRAGMA user_version = %d", statement, schema))
	h.check(db.Close())
	return dir
}

func TestEarlierUsageIsKeptWholeAndRecoveredOnce(t *testing.T) {
	const row = `INSERT INTO usage VALUES ('2020-01-02', 'local/reviewer', 1, 2, 3, 4, 5, 6, 7, 8`
	want := DailyCounts{Day: "2020-01-02", Counts: Counts{
		Turns: 1, Tasks: 2, InputTokens: 3, OutputTokens: 4, Reported: 5, Incomplete: 6, Up: 7, Down: 8,
	}}
	want.Expert = reviewer
	for schema, statement := range map[int]string{9: row + `)`, 11: row + `, 'ID', 18)`} {
		upgraded, backup := testHome{open(t, homeAt(t, schema, statement)), t}, homeAt(t, schema, statement)
		for _, h := range []testHome{upgraded, newHome(t)} {
			h.check(h.Recover(t.Context(), backup))
			got, err := h.Usage().Since(t.Context(), time.Time{})
			if err != nil || len(got) != 1 || got[0] != want {
				t.Errorf("from schema %d: got %+v, %v", schema, got, err)
			}
		}
	}
}

func TestRowsThatAreKeptFollowAnotherProcess(t *testing.T) {
	t.Parallel()
	ctx, home := t.Context(), t.TempDir()
	reader, writer := testHome{open(t, home), t}, testHome{open(t, home), t}
	for n := 1; n <= 3; n++ {
		writer.Usage().Add(Use{Version: turn.Version{Expert: reviewer}}, Counts{Turns: 1}, []skills.Name{"maps"}, writer.check)
		writer.check(writer.background.wait(ctx))
		writer.check(writer.TestResults().Add(ctx, TestResult{ID: fmt.Sprint(n), Expert: reviewer}, turn.TestReport{}))
		for _, day := range []time.Time{{}, {}, time.Now().AddDate(0, 0, 2), {}} {
			counts, err := reader.Usage().Since(ctx, day)
			reader.check(err)
			loads, err := reader.Usage().LoadsSince(ctx, day)
			reader.check(err)
			got, want := 0, 0
			for _, row := range counts {
				got += row.Turns
			}
			for _, row := range loads {
				got += row.Loads
			}
			if day.IsZero() {
				want = 2 * n
			}
			if got != want {
				t.Errorf("since %v there are %d turns and loads, want %d", day, got, want)
			}
		}
		if all, err := reader.TestResults().All(ctx); err != nil || len(all) != n {
			t.Errorf("got %d results, %v, want %d", len(all), err, n)
		}
	}
}
