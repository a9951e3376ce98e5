package state

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"amux/runtime/turn"
	"amux/skills"
)

// Usage holds each expert's totals for each day.
type Usage struct{ store *Store }

// Usage returns the Usage of s.
func (s *Store) Usage() Usage { return Usage{s} }

// Counts are totals of an expert's use.
type Counts struct {
	Turns, Tasks              int
	InputTokens, OutputTokens int
	// Reported counts the turns and Tasks that reported any tokens, and Incomplete those that did not report all.
	Reported, Incomplete int
	Up, Down             int
}

// A DailyCounts is one expert's Counts on one day.
type DailyCounts struct {
	Counts

	Day    string // as time.DateOnly
	Expert skills.Ref
}

// Add adds to an expert's totals for today, without waiting for the disk.
func (u Usage) Add(expert skills.Ref, counts Counts, failed func(error)) {
	day := today()
	u.store.background.add(func(ctx context.Context, tx *sql.Tx) error { return addCounts(ctx, tx, day, expert, counts) }, failed)
}

func today() string { return time.Now().Format(time.DateOnly) }

func addCounts(ctx context.Context, tx *sql.Tx, day string, expert skills.Ref, c Counts) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, (SELECT id FROM self), 1)
		ON CONFLICT DO UPDATE SET turns = turns + ?3, tasks = tasks + ?4,
			input_tokens = input_tokens + ?5, output_tokens = output_tokens + ?6,
			reported = reported + ?7, incomplete = incomplete + ?8, up = up + ?9, down = down + ?10, writes = writes + 1`,
		day, expert.String(), c.Turns, c.Tasks, c.InputTokens, c.OutputTokens, c.Reported, c.Incomplete, c.Up, c.Down)
	return err
}

// Vote counts a vote on one of an expert's answers, in place of the voter's earlier one on it.
func (u Usage) Vote(ctx context.Context, expert skills.Ref, answer turn.ID, voter string, up bool) error {
	counts := func(up bool, n int) Counts {
		if up {
			return Counts{Up: n}
		}
		return Counts{Down: n}
	}
	return u.store.transact(ctx, func(tx *sql.Tx) error {
		var (
			wasUp bool
			day   string
		)
		err := tx.QueryRowContext(ctx, `SELECT up, day FROM votes WHERE turn = ? AND voter = ?`, answer, voter).Scan(&wasUp, &day)
		if err == nil {
			err = addCounts(ctx, tx, day, expert, counts(wasUp, -1))
		}
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		day = today()
		if _, err := tx.ExecContext(ctx, `REPLACE INTO votes VALUES (?, ?, ?, ?)`, answer, voter, up, day); err != nil {
			return err
		}
		return addCounts(ctx, tx, day, expert, counts(up, 1))
	})
}

// Since returns the totals of that day and of each later one.
func (u Usage) Since(ctx context.Context, day time.Time) (days []DailyCounts, err error) {
	if err := u.store.background.wait(ctx); err != nil {
		return nil, err
	}
	err = u.store.queryJSON(ctx, &days, `
		SELECT json_group_array(json_object('Day', day, 'Expert', expert, 'Turns', turns, 'Tasks', tasks,
			'InputTokens', input_tokens, 'OutputTokens', output_tokens,
			'Reported', reported, 'Incomplete', incomplete, 'Up', up, 'Down', down))
		FROM (
			SELECT day, expert, sum(turns) turns, sum(tasks) tasks,
				sum(input_tokens) input_tokens, sum(output_tokens) output_tokens,
				sum(reported) reported, sum(incomplete) incomplete, sum(up) up, sum(down) down
			FROM usage WHERE day >= ? GROUP BY day, expert)`, day.Format(time.DateOnly))
	return days, err
}

// mergeUsage copies the rows of the attached source that are missing here, or that it has a later state of.
const mergeUsage = `
	REPLACE INTO main.usage
		SELECT theirs.* FROM source.usage theirs LEFT JOIN main.usage ours USING (day, expert, counted_by)
		WHERE theirs.writes > ifnull(ours.writes, -1)`
