package gitops

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"amux/skills"
)

// An expertsModel knows each expert by a number, which its files also hold.
type expertsModel struct {
	living  map[skills.Name]int
	retired map[skills.Name][]int
	created int
}

func (m *expertsModel) files() skills.Files {
	files := skills.EmptyPack()
	for name, n := range m.living {
		files[fmt.Sprintf("profiles/%s/profile.yaml", name)] = skills.File{Data: fmt.Appendf(nil, "description: Number %d.\n", n)}
		files[fmt.Sprintf("profiles/%s/prompt.md", name)] = skills.File{Data: []byte(strings.Repeat(fmt.Sprintln(n), 40))}
	}
	return files
}

// step makes a random change, and returns the trailers that amux would give it.
func (m *expertsModel) step(t *rapid.T) []Trailer {
	names := rapid.SampledFrom([]skills.Name{"a", "b", "c"})
	name, other := names.Draw(t, "name"), names.Draw(t, "other")
	about := func(operation string, expert skills.Name, more ...Trailer) []Trailer {
		return append([]Trailer{{OperationTrailer, operation}, {ExpertTrailer, expert.Local().String()}}, more...)
	}
	switch n, gone := m.living[name], m.retired[name]; {
	case n == 0 && len(gone) > 0 && rapid.Bool().Draw(t, "restore"):
		m.living[name], m.retired[name] = gone[len(gone)-1], gone[:len(gone)-1]
		return about("revert", name)
	case n == 0:
		m.created++
		m.living[name] = m.created
		return about("create", name)
	case m.living[other] == 0:
		m.living[other] = n
		delete(m.living, name)
		return about("rename", other, Trailer{RenamedFromTrailer, name.Local().String()})
	default:
		m.retired[name] = append(gone, n)
		delete(m.living, name)
		return about("retire", name)
	}
}

func TestLineageFollowsEachExpertWhoeverMadeTheCommits(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		s := newTestHome(t, skills.EmptyPack())
		l, err := Open(t.Context(), s.home, zerolog.Nop())
		succeed(r, err)
		defer l.Close()
		model := expertsModel{living: map[skills.Name]int{}, retired: map[skills.Name][]int{}}
		history := map[Revision]map[skills.Name]int{}
		var lineage *Lineage
		for step := 8; step > 0; step-- {
			trailers := model.step(r)
			if s.commit(model.files()); !rapid.Bool().Draw(r, "by hand") {
				s.git("", "update-ref", mainRef, s.id(message("By amux", trailers), "commit-tree", "-p", "main~", "main^{tree}"))
			}
			now := current(t, l)
			history[now.Revision] = maps.Clone(model.living)
			if step == 1 || rapid.Bool().Draw(r, "read") { // so that it is built on an earlier one
				lineage, err = l.Lineage(t.Context(), now)
				succeed(r, err)
			}
		}
		owners := map[string]int{} // of each generation of a name
		for revision, living := range history {
			for name, n := range living {
				id := lineage.At(name, revision)
				for other, then := range history {
					if got, existed := id.NameAt(other); existed && then[got] != n ||
						!existed && slices.Contains(slices.Collect(maps.Values(then)), n) {
						r.Fatalf("expert %d is said to be called %q among %v", n, got, then)
					}
				}
				for _, span := range id.Spans {
					key := fmt.Sprint(span.Name, span.Generation)
					if owner := owners[key]; owner != 0 && owner != n {
						r.Fatalf("experts %d and %d share %s", n, owner, key)
					}
					owners[key] = n
				}
			}
		}
	})
}

func TestANameThatPassedOnByHandIsRenumbered(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	s.commit(skills.EmptyPack())
	s.commit(packWith(promptPath, "another\n", "profiles/dba/profile.yaml", "description: Another.\n"))
	l := s.open(t)
	lineage, err := l.Lineage(t.Context(), current(t, l))
	succeed(t, err)
	if spans := lineage.Named("dba").Spans; len(spans) != 1 || spans[0].Generation != 2 {
		t.Errorf("the new expert has the spans %+v, want one of generation 2", spans)
	}
	if got := lineage.Renumberings(); !slices.Equal(got, []Renumbering{{"dba", 1, 2}}) {
		t.Errorf("got the renumberings %v", got)
	}
}

func TestLineageStartsAgainWhenHistoryIsRewritten(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	first := s.head()
	s.commit(skills.EmptyPack())
	l := s.open(t)
	for _, retired := range []bool{true, false} {
		lineage, err := l.Lineage(t.Context(), current(t, l))
		succeed(t, err)
		if got := lineage.Named("dba").Retired(); got != retired {
			t.Errorf("retired is %t, want %t", got, retired)
		}
		s.git("", "update-ref", mainRef, string(first))
		s.commit(packWith(promptPath, "second\n"))
	}
}
