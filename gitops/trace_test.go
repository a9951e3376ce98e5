package gitops

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/skills"
)

// A teammate is a home whose experts each hold their number in a file. The number is the only way to
// tell them apart: the files that git could follow are alike in all, and rewritten at will.
type teammate struct {
	*Library
	home testHome
	// slots holds the expert whose settings each name and generation has been seen to hold.
	slots map[string]string
}

func expertFiles(name skills.Name, number, prompt string) skills.Files {
	folder := string(skills.ProfileUnit(name))
	return skills.Files{
		folder + "/profile.yaml": {Data: []byte("description: Number " + number + ".\n")},
		folder + "/prompt.md":    {Data: []byte(prompt + "\n")},
	}
}

func numberOf(view *View, name skills.Name) string {
	profile, _ := view.Pack.Profile(name)
	return strings.TrimSuffix(strings.TrimPrefix(profile.Description, "Number "), ".")
}

// publish commits a change with the trailers that amux would give it.
func (m *teammate) publish(t *testing.T, change Change, operation string, name skills.Name, more ...Trailer) {
	change.Base, change.MayBeEmpty = current(t, m.Library).Revision, true
	preview, _, err := m.check(t.Context(), change)
	succeed(t, err)
	_, err = m.Publish(t.Context(), Publication{
		Change: change, Tree: preview.After.Tree, Subject: operation, Guard: func(*Preview) error { return nil },
		Trailers: append([]Trailer{{OperationTrailer, operation}, {ExpertTrailer, name.Local().String()}}, more...),
	})
	succeed(t, err)
}

// change creates, restores, renames, rewrites or retires an expert. fresh is a number that nothing has had.
func (m *teammate) change(t *testing.T, random *rand.Rand, fresh string) {
	names := []skills.Name{"a", "b", "c"}
	name, other, choice := names[random.IntN(3)], names[random.IntN(3)], random.IntN(4)
	now := current(t, m.Library)
	lineage, err := m.Lineage(t.Context(), now)
	succeed(t, err)
	unit, former := skills.ProfileUnit(name), lineage.Named(name)
	switch number := numberOf(now, name); {
	case number == "" && former.Retired() && former.Name() == name && choice == 0:
		then, err := m.At(t.Context(), skills.Local, former.Last())
		succeed(t, err)
		files, err := skills.ReadUnits(then.FS, unit)
		succeed(t, err)
		m.publish(t, Change{Put: files}, "revert", name)
	case number == "" && former.Known():
		m.publish(t, Change{Put: expertFiles(name, fresh, "Help.")}, "create", name, Trailer{ReusesNameTrailer, name.Local().String()})
	case number == "":
		m.publish(t, Change{Put: expertFiles(name, fresh, "Help.")}, "create", name)
	case choice == 0:
		m.publish(t, Change{Put: expertFiles(name, number, "Version "+fresh)}, "edit", name)
	case choice < 3 && numberOf(now, other) == "":
		files, err := skills.ReadUnits(now.FS, unit)
		succeed(t, err)
		m.publish(t, Change{Remove: []skills.Unit{unit}, Put: files.MoveProfile(name, other)}, "rename", other,
			Trailer{RenamedFromTrailer, name.Local().String()})
	default:
		m.publish(t, Change{Remove: []skills.Unit{unit}}, "retire", name)
	}
}

// wantFollowed checks each expert of each revision against the Lineage, and that no slot changes hands.
func (m *teammate) wantFollowed(t *testing.T) {
	lineage, err := m.lineageNow(t.Context())
	succeed(t, err)
	first := map[string]int{} // each expert's first span
	for _, commit := range lineage.Commits() {
		view, err := m.At(t.Context(), skills.Local, commit.Revision)
		succeed(t, err)
		for _, profile := range view.Pack.Profiles() {
			number, id := numberOf(view, profile.Name), lineage.At(profile.Name, commit.Revision)
			if span, seen := first[number]; !id.Known() || seen && span != id.Spans[0].index {
				t.Fatalf("expert %s lost its past as %s, at %+v", number, profile.Name, commit)
			}
			first[number] = id.Spans[0].index
			for _, span := range id.Spans {
				slot := fmt.Sprint(span.Name, span.Generation)
				if owner, held := m.slots[slot]; held && owner != number {
					t.Fatalf("expert %s has the slot %s, which was %s's, at %+v", number, slot, owner, commit)
				}
				m.slots[slot] = number
			}
		}
	}
}

// wantCounterparts checks that a backup of m finds its experts in another home.
func (m *teammate) wantCounterparts(t *testing.T, other *teammate) {
	backup := filepath.Join(t.TempDir(), "backup")
	_, err := m.Admin().Backup(t.Context(), backup, func(string) error { return nil })
	succeed(t, err)
	counterparts, _, err := other.Admin().Counterparts(t.Context(), backup)
	succeed(t, err)
	number := func(in *teammate, id Identity) string {
		if !id.Known() {
			return ""
		}
		return in.slots[fmt.Sprint(id.Spans[0].Name, id.Spans[0].Generation)]
	}
	for _, c := range counterparts {
		want := number(m, c.Saved)
		if !slices.Contains(slices.Collect(maps.Values(other.slots)), want) {
			want = ""
		}
		if got := number(other, c.Here); got != want {
			t.Fatalf("expert %s of the backup is taken for %q", number(m, c.Saved), got)
		}
	}
}

// A run starts git hundreds of times, so there are fewer of them than rapid.Check would make.
func TestExpertsAreFollowedThroughAnyRunOfPulls(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			followTeam(t, rand.New(rand.NewPCG(seed, 0)))
		})
	}
}

// followTeam has two homes change their experts at random and share them, and a third join at the end.
func followTeam(t *testing.T, random *rand.Rand) {
	server, start := newServer(t), skills.EmptyPack()
	maps.Copy(start, expertFiles("a", "0", "Help."))
	server.commit(start)
	remote := remoteAt(t, server.repository)
	var team []*teammate
	defer func() {
		for _, m := range team {
			succeed(t, m.Close())
		}
	}()
	share := func(m *teammate) {
		_, _, err := pull(t.Context(), m.Library, remote)
		if err == nil || refusal.Is(err, refusal.NoChange) {
			_, err = m.Peer(remote).Push(t.Context())
		}
		if !refusal.Is(err, refusal.MergeConflict) {
			succeed(t, err)
		}
		m.wantFollowed(t)
	}
	join := func() {
		home := emptyTestHome(t)
		l, err := Open(t.Context(), home.home, zerolog.Nop())
		succeed(t, err)
		team = append(team, &teammate{l, home, map[string]string{}})
		share(team[len(team)-1])
	}
	join()
	join()
	for round := range 2 {
		for i, m := range team {
			for n := range random.IntN(5) {
				m.change(t, random, fmt.Sprint(1+round, "-", i, "-", n))
			}
		}
		first := random.IntN(2)
		share(team[first])
		share(team[1-first])
	}
	share(team[0])
	join()
	team[random.IntN(2)].wantCounterparts(t, team[2])
}

// crossed returns a team in which the home and the server have each made their commits on one Pack.
func crossed(t *testing.T, start skills.Files, ours, theirs []skills.Files) team {
	tm := newTeam(t, start)
	for _, files := range ours {
		tm.home.commit(files)
	}
	for _, files := range theirs {
		tm.server.commit(files)
	}
	return tm
}

func packOf(experts ...skills.Files) skills.Files {
	files := skills.EmptyPack()
	for _, expert := range experts {
		maps.Copy(files, expert)
	}
	return files
}

func TestAMergeJoinsTheChangesToOneExpertWhateverItIsCalled(t *testing.T) {
	t.Parallel()
	one := func(name skills.Name, prompt string) skills.Files { return expertFiles(name, "1", prompt) }
	two := func(name skills.Name) skills.Files { return expertFiles(name, "2", "Other.") }
	test := func(name string) skills.Files {
		return skills.Files{"profiles/" + name + "/evals/evals.json": {Data: []byte(`{"evals": []}`)}}
	}
	type commits = []skills.Files
	for name, c := range map[string]struct {
		ours, theirs commits
		want         skills.Files
		advice       string
	}{
		"a rename and a first test": {
			ours: commits{packOf(one("b", "Help."))}, theirs: commits{packOf(one("a", "Help."), test("a"))},
			want: packOf(one("b", "Help."), test("b")),
		},
		"an edit and a reuse of the name": {
			ours: commits{packOf(one("a", "Edited."))}, theirs: commits{packOf(one("b", "Help.")), packOf(one("b", "Help."), two("a"))},
			want: packOf(one("b", "Edited."), two("a")),
		},
		"a retirement and a replacement": {ours: commits{packOf()},
			theirs: commits{packOf(), packOf(two("a"))}, want: packOf(two("a"))},
		"a retirement and a first test": {ours: commits{packOf()},
			theirs: commits{packOf(one("a", "Help."), test("a"))}, advice: "--prefer theirs to have it back"},
		"an edit and a replacement": {ours: commits{packOf(one("a", "Edited."))},
			theirs: commits{packOf(), packOf(two("a"))}, advice: "--prefer theirs to retire it"},
		"two renames": {ours: commits{packOf(one("b", "Help."))},
			theirs: commits{packOf(one("c", "Help."))}, advice: "/rename local/b local/c"},
		"one name twice": {ours: commits{packOf(one("b", "Help."))},
			theirs: commits{packOf(one("a", "Help."), two("b"))}, advice: "the name local/b"},
		"a rename and a new delegate": {
			ours: commits{packOf(one("b", "Help."))},
			theirs: commits{packOf(one("a", "Help."),
				expertFiles("c", "2.\ndelegates: [local/a]\n#", "Ask."))}, advice: "each keep the Contract",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tm := crossed(t, packOf(one("a", "Help.")), c.ours, c.theirs)
			preview, _, err := pull(t.Context(), tm.Library, tm.remote)
			if c.advice != "" {
				wantRefusal(t, err, refusal.MergeConflict)
				wantError(t, err, c.advice)
				return
			}
			succeed(t, err)
			if tm.server.commit(c.want); string(preview.After.Tree) != tm.server.id("", "rev-parse", "main^{tree}") {
				t.Errorf("the pull does this:\n%s", preview.Diff)
			}
		})
	}
}

// Settings that were stored after such a pull are under the generations that its two ends give.
func TestAPullThatRecordsNoNamesIsReadAsItAlwaysWas(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packOf(expertFiles("a", "1", "Help.")))
	first := s.head()
	s.commit(packOf(expertFiles("b", "1", "Help.")))
	tip := s.commit(packOf(expertFiles("b", "1", "Help."), expertFiles("a", "2", "Other.")))
	s.git("", "update-ref", mainRef, s.id("Pull\n\nAmux-Operation: pull\n",
		"commit-tree", "-p", string(first), "-p", string(tip), "main^{tree}"))
	lineage, err := s.open(t).lineageNow(t.Context())
	succeed(t, err)
	for _, name := range []skills.Name{"a", "b"} {
		if spans := lineage.Named(name).Spans; len(spans) != 1 || spans[0].Generation != 1 {
			t.Errorf("%s has the spans %+v, want one of generation 1", name, spans)
		}
	}
}
