package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// A TestResult sums up one run of an expert's saved tests.
type TestResult struct {
	ID     string     `json:"id"`
	Expert skills.Ref `json:"ref"`
	// Revision is the one that was tested, or the baseline of a race.
	Revision gitops.Revision `json:"revision,omitempty"`
	Labels   skills.Labels   `json:"labels,omitempty"` // of every version that ran
	Time     time.Time       `json:"time"`
	Model    string          `json:"model"`
	Raced    bool            `json:"raced"`
	// Unpublished says that the version under test was a preview's or a folder's.
	Unpublished bool `json:"unpublished"`
	// Complete says that every case which can run was decided.
	Complete    bool                    `json:"complete"`
	Cases       map[turn.CaseStatus]int `json:"cases"`
	NeverPassed int                     `json:"never_passed"`
	// PassRate is that of the version under test, as turn.TestReport.PassRates gives it.
	PassRate *float64 `json:"pass_rate"`
	// Runs counts both versions, and errors.
	Runs  int         `json:"runs"`
	Usage turn.Tokens `json:"usage"`
	// HasReport says that its answers are still kept.
	HasReport bool `json:"has_report,omitempty"`
}

// TestResults holds the latest results of each expert.
type TestResults struct{ store *Store }

// TestResults returns the TestResults of s.
func (s *Store) TestResults() TestResults { return TestResults{s} }

// A storedReport has each case's runs, where a turn.CaseResult's JSON has only their counts.
type storedReport struct {
	turn.TestReport

	Cases []storedCase `json:"cases"`
}

type storedCase turn.CaseResult

// trimTestResults keeps 200 results for each name and 5,000 in all. Of those, 20 and 200 keep their reports.
const trimTestResults = `
	CREATE TEMP TABLE ranks AS SELECT id,
		row_number() OVER (PARTITION BY expert ORDER BY ended_at DESC, rowid DESC) own,
		row_number() OVER (ORDER BY ended_at DESC, rowid DESC) overall FROM main.test_results;
	DELETE FROM main.test_results WHERE id IN (SELECT id FROM ranks WHERE own > 200 OR overall > 5000);
	UPDATE main.test_results SET report = NULL
		WHERE typeof(report) != 'null' AND id NOT IN (SELECT id FROM ranks WHERE own <= 20 ORDER BY overall LIMIT 200);
	DROP TABLE ranks`

// mergeTestResults copies the results of the attached source that are missing here.
const mergeTestResults = `INSERT OR IGNORE INTO main.test_results SELECT * FROM source.test_results;` + trimTestResults

// Add stores a result with its report, and forgets old ones.
func (t TestResults) Add(ctx context.Context, result TestResult, report turn.TestReport) error {
	stored := storedReport{TestReport: report}
	for _, c := range report.Cases {
		stored.Cases = append(stored.Cases, storedCase(c))
	}
	summary, err := json.Marshal(result)
	if err != nil {
		return err
	}
	whole, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	return t.store.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO test_results VALUES (?, ?, ?, ?, ?)`,
			result.ID, result.Expert.String(), result.Time.UnixMilli(), string(summary), string(whole))
		if err == nil {
			_, err = tx.ExecContext(ctx, trimTestResults)
		}
		return err
	})
}

// All returns every result, oldest first, each under the name that its expert had then. They must not be changed.
func (t TestResults) All(ctx context.Context) ([]TestResult, error) {
	// Nothing changes but by the trim after an insert, and a new row has the highest rowid.
	const stamp = `SELECT json_array((SELECT count(*) FROM test_results), (SELECT id FROM test_results ORDER BY rowid DESC LIMIT 1))`
	return t.store.testResults.query(ctx, t.store, stamp, `
		SELECT json_group_array(
			json_set(summary, '$.has_report', json(iif(typeof(report) = 'null', 'false', 'true'))) ORDER BY ended_at, rowid)
		FROM test_results`)
}

// Report returns the report of a result that HasReport.
func (t TestResults) Report(ctx context.Context, id string) (turn.TestReport, error) {
	var stored storedReport
	err := t.store.queryJSON(ctx, &stored, `SELECT report FROM test_results WHERE id = ? AND report IS NOT NULL`, id)
	report := stored.TestReport
	for _, c := range stored.Cases {
		report.Cases = append(report.Cases, turn.CaseResult(c))
	}
	return report, err
}
