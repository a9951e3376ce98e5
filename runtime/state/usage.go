package state

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"amux/runtime/turn"
	"amux/skills"
)

// Usage holds each day's totals: of each Use, and of each Skill's loads.
type Usage struct{ store *Store }

// Usage returns the Usage of s.
func (s *Store) Usage() Usage { return Usage{s} }

// A Use says who ran which expert, and on what. For a vote it has only the Version.
// For what was counted by a release that recorded no more, it has only the expert's name.
type Use struct {
	turn.Version

	Person       string // the sender's ID
	Agent, Model string
}

// Counts are the totals of a Use.
type Counts struct {
	Turns, Tasks int
	// InputTokens includes CachedTokens.
	InputTokens, CachedTokens, OutputTokens int
	// Reported counts the turns and Tasks that reported any tokens, and Incomplete those that did not report all.
	Reported, Incomplete int
	Up, Down             int
}

// A DailyCounts is the Counts of one Use on one day.
type DailyCounts struct {
	Use
	Counts

	Day string // as time.DateOnly
}

// A DailyLoads says how often one expert loaded one Skill on one day.
type DailyLoads struct {
	turn.Version

	Day   string // as time.DateOnly
	Skill skills.Name
	Loads int
}

// Add adds to today's totals, with one load for each name in loaded. It does not wait for the disk.
func (u Usage) Add(use Use, counts Counts, loaded []skills.Name, failed func(error)) {
	day := today()
	u.store.background.add(func(ctx context.Context, tx *sql.Tx) error {
		for _, skill := range loaded {
			_, err := tx.ExecContext(ctx, `
				INSERT INTO skill_loads VALUES (?, ?, ?, ?, (SELECT id FROM self), 1)
				ON CONFLICT DO UPDATE SET loads = loads + 1`, day, skill, use.Expert.String(), use.Revision)
			if err != nil {
				return err
			}
		}
		return addCounts(ctx, tx, day, use, counts)
	}, failed)
}

func today() string { return time.Now().Format(time.DateOnly) }

func addCounts(ctx context.Context, tx *sql.Tx, day string, use Use, c Counts) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6, (SELECT id FROM self), ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, 1)
		ON CONFLICT DO UPDATE SET turns = turns + ?7, tasks = tasks + ?8,
			input_tokens = input_tokens + ?9, cached_tokens = cached_tokens + ?10, output_tokens = output_tokens + ?11,
			reported = reported + ?12, incomplete = incomplete + ?13, up = up + ?14, down = down + ?15, writes = writes + 1`,
		day, use.Person, use.Expert.String(), use.Revision, use.Agent, use.Model,
		c.Turns, c.Tasks, c.InputTokens, c.CachedTokens, c.OutputTokens, c.Reported, c.Incomplete, c.Up, c.Down)
	return err
}

// Vote counts a vote on one of an expert's answers, in place of the voter's earlier one on it.
func (u Usage) Vote(ctx context.Context, expert turn.Version, answer turn.ID, voter string, up bool) error {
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
			err = addCounts(ctx, tx, day, Use{Version: expert}, counts(wasUp, -1))
		}
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		day = today()
		if _, err := tx.ExecContext(ctx, `REPLACE INTO votes VALUES (?, ?, ?, ?)`, answer, voter, up, day); err != nil {
			return err
		}
		return addCounts(ctx, tx, day, Use{Version: expert}, counts(up, 1))
	})
}

// Since returns the totals of that day and of each later one, which must not be changed.
// After a recovery, one Use may have several on a day.
func (u Usage) Since(ctx context.Context, day time.Time) ([]DailyCounts, error) {
	if err := u.store.background.wait(ctx); err != nil {
		return nil, err
	}
	const stamp = `SELECT json_array(?1, count(*), sum(writes)) FROM usage WHERE day >= ?1` // no row is ever deleted
	return u.store.counts.query(ctx, u.store, stamp, `
		SELECT json_group_array(json_object('Day', day, 'Person', person, 'Expert', expert, 'Revision', revision,
			'Agent', agent, 'Model', model, 'Turns', turns, 'Tasks', tasks,
			'InputTokens', input_tokens, 'CachedTokens', cached_tokens, 'OutputTokens', output_tokens,
			'Reported', reported, 'Incomplete', incomplete, 'Up', up, 'Down', down))
		FROM usage WHERE day >= ?`, day.Format(time.DateOnly))
}

// LoadsSince is Since for Skills. They come in the order of their experts' names.
func (u Usage) LoadsSince(ctx context.Context, day time.Time) ([]DailyLoads, error) {
	if err := u.store.background.wait(ctx); err != nil {
		return nil, err
	}
	const stamp = `SELECT json_array(?1, sum(loads)) FROM skill_loads WHERE day >= ?1`
	return u.store.loads.query(ctx, u.store, stamp, `
		SELECT json_group_array(
			json_object('Day', day, 'Skill', skill, 'Expert', expert, 'Revision', revision, 'Loads', loads) ORDER BY expert)
		FROM skill_loads WHERE day >= ?`, day.Format(time.DateOnly))
}

// TokensOn returns the input and output tokens of one person on one day.
func (u Usage) TokensOn(ctx context.Context, day time.Time, person string) (tokens int, err error) {
	if err := u.store.background.wait(ctx); err != nil {
		return 0, err
	}
	err = u.store.queryJSON(ctx, &tokens,
		`SELECT ifnull(sum(input_tokens + output_tokens), 0) FROM usage WHERE day = ? AND person = ?`,
		day.Format(time.DateOnly), person)
	return tokens, err
}

// mergeUsage copies the rows of the attached source that are missing here, or that it has a later state of.
const mergeUsage = `
	REPLACE INTO main.usage
		SELECT theirs.* FROM source.usage theirs
		LEFT JOIN main.usage ours USING (day, person, expert, revision, agent, model, counted_by)
		WHERE theirs.writes > ifnull(ours.writes, -1);
	REPLACE INTO main.skill_loads
		SELECT theirs.* FROM source.skill_loads theirs
		LEFT JOIN main.skill_loads ours USING (day, skill, expert, revision, counted_by)
		WHERE theirs.loads > ifnull(ours.loads, 0)`
