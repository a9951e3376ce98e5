package state

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"amux/runtime/turn"
	"amux/skills"
)

// A testHome fails its test at any error.
type testHome struct {
	*Store
	t *testing.T
}

func newHome(t *testing.T) testHome { return testHome{open(t, t.TempDir()), t} }

func (h testHome) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h testHome) exec(statement string) {
	_, err := h.db.ExecContext(h.t.Context(), statement)
	h.check(err)
}

// set stores a JSON value, or unsets the key if that is empty.
func (h testHome) set(key, encoded string) {
	var value *skills.Value
	if encoded != "" {
		h.check(json.Unmarshal([]byte(encoded), &value))
	}
	h.check(h.Settings().Set(h.t.Context(), []Slot{{reviewer, 1}}, key, value))
}

func (h testHome) backUp() string {
	dir := h.t.TempDir()
	h.check(h.Backup(h.t.Context(), dir))
	return dir
}

func (h testHome) recovers(backup, want string, wantOutdated int) {
	h.t.Helper()
	h.check(h.Recover(h.t.Context(), backup))
	outdated, err := h.NotRecovered(h.t.Context(), backup)
	h.check(err)
	values, err := h.Settings().In(h.t.Context(), []Slot{{reviewer, 1}})
	h.check(err)
	got, err := json.Marshal(values)
	h.check(err)
	if string(got) != want || len(outdated) != wantOutdated {
		h.t.Errorf("got %s and the outdated %v; want %s and %d", got, outdated, want, wantOutdated)
	}
}

func TestRecoveryKeepsTheLaterOfEachSetting(t *testing.T) {
	home, other := newHome(t), newHome(t)
	for _, key := range []string{"changed", "same", "unset"} {
		home.set(key, "1")
	}
	home.exec(`UPDATE setting_changes SET changed_at = changed_at - 1000`)
	older := home.backUp()
	home.set("changed", "2")
	home.set("unset", "")
	newer := home.backUp()

	home.recovers(older, `{"changed":2,"same":1}`, 2)
	other.recovers(older, `{"changed":1,"same":1,"unset":1}`, 0)
	other.recovers(newer, `{"changed":2,"same":1}`, 0)
	other.recovers(older, `{"changed":2,"same":1}`, 2)
}

func TestASettingThatIsDatedInTheFutureIsNotTheLaterOne(t *testing.T) {
	home, other := newHome(t), newHome(t)
	home.set("key", "1")
	home.exec(`UPDATE setting_changes SET changed_at = changed_at + 86400000`)
	backup := home.backUp()
	for _, h := range []testHome{home, other} {
		h.set("key", "2")
		h.recovers(backup, `{"key":2}`, 1)
	}
}

func TestASettingThatAnEarlierReleaseUnsetIsNotRevived(t *testing.T) {
	old, home := newHome(t), newHome(t)
	old.set("key", "1")
	backup := testHome{open(t, old.backUp()), t}
	backup.exec(`DELETE FROM setting_changes; UPDATE self SET undated = true`)
	home.exec(`UPDATE self SET undated = true`)
	dir := filepath.Dir(backup.path)

	home.recovers(dir, `{}`, 1)
	home.check(recordLoss(home.path))
	home.recovers(dir, `{"key":1}`, 0)
}

func TestRecoveryNeitherDropsNorDoublesUsage(t *testing.T) {
	home, other, version := newHome(t), newHome(t), turn.Version{Expert: reviewer, Revision: "r"}
	use := func(h testHome, answer turn.ID, up bool) {
		h.Usage().Add(Use{Version: version, Person: "p"}, Counts{Turns: 1}, []skills.Name{"locks"}, func(err error) { t.Error(err) })
		h.check(h.Usage().Vote(t.Context(), version, answer, "voter", up))
		h.check(h.background.wait(t.Context()))
	}
	use(home, "a", true)
	older := home.backUp()
	use(home, "a", false)
	newer := home.backUp()
	use(other, "b", true)

	for i, step := range []struct {
		testHome
		backup, want string
	}{{home, older, "2 0 1"}, {other, older, "2 2 0"}, {other, newer, "3 1 1"}, {other, older, "3 1 1"}} {
		step.recovers(step.backup, `{}`, 0)
		days, err := step.Usage().Since(t.Context(), time.Time{})
		step.check(err)
		var sum Counts
		for _, day := range days {
			sum.Turns, sum.Up, sum.Down = sum.Turns+day.Turns, sum.Up+day.Up, sum.Down+day.Down
		}
		loaded, err := step.Usage().LoadsSince(t.Context(), time.Time{})
		step.check(err)
		loads := 0
		for _, day := range loaded {
			loads += day.Loads
		}
		if loads != sum.Turns {
			t.Errorf("step %d: %d loads in %d turns, which made one each", i, loads, sum.Turns)
		}
		if got := fmt.Sprint(sum.Turns, sum.Up, sum.Down); got != step.want {
			t.Errorf("step %d: turns, up and down are %s, want %s", i, got, step.want)
		}
	}
}

func TestATimeInTheFutureHoldsNothingBack(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	home := testHome{open(t, dir), t}
	home.check(home.Sessions().Save(ctx, Session{ID: "s", Expert: reviewer}))
	home.check(home.KeptWorkspaces().Add(ctx, "w"))
	home.check(suggest(t, home.Store, "a", "first"))
	home.check(suggest(t, home.Store, "a", "second"))
	home.exec(`UPDATE sessions SET used_at = used_at * 2; UPDATE kept_workspaces SET kept_at = kept_at * 2;
		UPDATE suggestions SET owners_told_at = unixepoch() * 2000 WHERE number = 1`)

	home = testHome{open(t, dir), t}
	soon := time.Now().Add(time.Minute)
	unused, err := home.Sessions().Unused(ctx, soon)
	home.check(err)
	kept, err := home.KeptWorkspaces().Before(ctx, soon)
	home.check(err)
	news, err := home.Suggestions().Unannounced(ctx, "", time.Now().Add(-time.Hour))
	home.check(err)
	if len(unused) != 1 || len(kept) != 1 || len(news) != 1 {
		t.Errorf("unused %v, kept %v, news %v; want one of each", unused, kept, news)
	}
}

func TestRetentionRemovesWhatAClosedSuggestionQuotes(t *testing.T) {
	home, ctx := newHome(t), t.Context()
	for range 2 {
		_, err := home.Suggestions().Add(ctx, Suggestion{Expert: reviewer, Text: "t", Question: "q", Answer: "a", Material: "m"}, 2, false)
		home.check(err)
	}
	_, err := home.Suggestions().Close(ctx, turn.Caller{}, 1, SuggestionDismissed, "")
	home.check(err)
	for _, step := range []struct {
		cutoff time.Duration
		want   string
	}{{-time.Hour, "tqam tqam "}, {time.Hour, "t tqam "}} {
		home.check(home.Sessions().PruneOrphans(ctx, time.Now().Add(step.cutoff)))
		all, err := home.Suggestions().All(ctx)
		home.check(err)
		var got []byte
		for _, s := range all {
			got = append(got, s.Text+s.Question+s.Answer+s.Material+" "...)
		}
		if string(got) != step.want {
			t.Errorf("got %q, want %q", got, step.want)
		}
	}
}

func TestTheValuesOfAnEarlierReleaseAreMovedOnce(t *testing.T) {
	home := newHome(t)
	home.set("key", "1")
	home.exec(`DELETE FROM setting_changes`)
	for range 2 {
		home.check(home.Settings().Upgrade(t.Context(), func() ([]SlotMove, error) {
			return []SlotMove{{Slot{reviewer, 1}, Slot{reviewer, 2}}, {Slot{reviewer, 2}, Slot{reviewer, 3}}}, nil
		}))
	}
	stored, err := home.Settings().all(t.Context())
	home.check(err)
	if len(stored) != 1 || stored[0].Generation != 2 {
		t.Errorf("got %v, want one value of generation 2", stored)
	}
}
