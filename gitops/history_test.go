package gitops

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"amux/skills"
)

// handMadePack returns one of many Packs that differ little. Some fail the Contract.
func handMadePack(random *rand.Rand, valid bool) skills.Files {
	files := skills.EmptyPack()
	for _, name := range []skills.Name{"s", "s-2"} {
		text := fmt.Sprintf("---\nname: %s\ndescription: Helps.\n---\n", name)
		files[string(skills.SkillUnit(name))+"/SKILL.md"] = skills.File{Data: []byte(text), Executable: random.IntN(3) == 0}
		if random.IntN(3) == 0 {
			files[string(skills.SkillUnit(name))+"/deep/家 notes.md"] = skills.File{Data: []byte("notes\n")}
		}
	}
	for _, name := range []skills.Name{"a", "b"} {
		if more := []string{"", "skills: [s]\n", "skills: [s-2]\nlabels: [hr]\n", "absent"}[random.IntN(4)]; more != "absent" {
			maps.Copy(files, expertFiles(name, "0", "Help."))
			files[string(skills.ProfileUnit(name))+"/profile.yaml"] = skills.File{Data: []byte("description: Number 0.\n" + more)}
		}
	}
	if !valid { // a file takes the place of a folder, or the manifest breaks
		lost := []string{"skills/s", "skills", "profiles/a", "pack.yaml"}[random.IntN(4)]
		maps.DeleteFunc(files, func(path string, _ skills.File) bool { return strings.HasPrefix(path, lost+"/") })
		files[lost] = skills.File{Data: []byte("[\n")}
	}
	return files
}

// logOfExpert is ExpertHistory, from whole Packs and git log alone.
func logOfExpert(t *testing.T, l *Library, id Identity) (commits []Commit) {
	for _, span := range id.Spans {
		if len(span.Commits) == 0 { // a forged trailer began it
			commits = append(commits, *span.End)
			continue
		}
		last, err := l.Unchecked(t.Context(), span.Commits[len(span.Commits)-1].Revision)
		succeed(t, err)
		profile, _ := last.Pack.Profile(span.Name)
		excerpt, err := l.Excerpt(t.Context(), last.Revision, skills.ProfileUnit(span.Name))
		succeed(t, err)
		if got, _ := excerpt.Pack.Profile(span.Name); !reflect.DeepEqual(got, profile) {
			t.Fatalf("the excerpt has %+v, and the Pack %+v", got, profile)
		}
		profile.Name = span.Name
		log, err := l.Log(t.Context(), Query{From: last.Revision, Units: profile.Units()})
		succeed(t, err)
		for i, c := range span.Commits {
			touches := slices.ContainsFunc(log, func(logged Commit) bool { return logged.Revision == c.Revision })
			if i == 0 || touches || slices.Contains(c.Experts(ExpertTrailer), span.Name) {
				commits = append(commits, c)
			}
		}
		if span.End != nil {
			commits = append(commits, *span.End)
		}
	}
	return slices.CompactFunc(commits, func(a, b Commit) bool { return a.Revision == b.Revision })
}

func wantHistoriesOfGitLog(t *testing.T, l *Library) {
	t.Helper()
	lineage, err := l.lineageNow(t.Context())
	succeed(t, err)
	compare := func(of skills.Name, got, want []Commit) {
		if len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
			t.Fatalf("%s has the history\n%v, and git log says\n%v", of, got, want)
		}
	}
	for _, name := range []skills.Name{"s", "s-2"} {
		got, err := l.SkillHistory(t.Context(), lineage, name)
		succeed(t, err)
		want, err := l.Log(t.Context(), Query{From: lineage.head(), Units: []skills.Unit{skills.SkillUnit(name)}})
		succeed(t, err)
		slices.Reverse(want)
		compare(name, got, want)
	}
	for _, name := range []skills.Name{"a", "b", "c"} {
		got, err := l.ExpertHistory(t.Context(), lineage.Named(name))
		succeed(t, err)
		compare(name, got, logOfExpert(t, l, lineage.Named(name)))
	}
	if l.changes.read == nil || l.changes.covered != lineage {
		t.Fatal("the index was not used")
	}
}

// A knownAncestry is kept up as the reader of Sources keeps it.
type knownAncestry struct {
	head      Revision
	ancestors []Ancestor
}

func (k *knownAncestry) wantWhole(t *testing.T, l *Library) {
	head := current(t, l).Revision
	later, continues, err := l.Ancestry(t.Context(), k.head, head)
	succeed(t, err)
	if !continues {
		k.ancestors = nil
	}
	k.head, k.ancestors = head, append(k.ancestors, later...)
	want, _, err := l.Ancestry(t.Context(), "", head)
	if succeed(t, err); !reflect.DeepEqual(k.ancestors, want) {
		t.Fatalf("read in parts, the ancestry is\n%v, and at once\n%v", k.ancestors, want)
	}
}

// A run starts git hundreds of times, so there are fewer of them than rapid.Check would make.
func TestWhatIsKeptOfHistoryIsWhatGitLogSays(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, server, home := rand.New(rand.NewPCG(seed, 0)), newServer(t), emptyTestHome(t)
			m, remote, ancestry := &teammate{Library: home.open(t), home: home}, remoteAt(t, server.repository), knownAncestry{}
			succeed(t, m.IndexHistory(t.Context()))
			byHand := func(where testHome) {
				if random.IntN(2) == 0 {
					where.commit(handMadePack(random, false))
				}
				where.commit(handMadePack(random, true))
			}
			pullNow := func() {
				_, _, err := pull(t.Context(), m.Library, remote)
				succeed(t, err)
			}
			check := func() {
				wantHistoriesOfGitLog(t, m.Library)
				ancestry.wantWhole(t, m.Library)
			}
			byHand(server)
			byHand(server)
			pullNow() // which the library starts from
			// theirs has the server add commits to the library's main.
			theirs := func() {
				home.git("", "push", "-q", "--force", server.repository, "main")
				byHand(server)
			}
			moveTo := func(revision Revision) { home.git("", "update-ref", mainRef, string(revision)) }
			steps := []func(){
				func() { byHand(home) },
				func() {
					for n := range 4 {
						m.change(t, random, fmt.Sprint(random.Int(), n))
					}
				},
				func() { theirs(); home.commitForged(); pullNow() }, // a merge
				func() { // main is moved back, and goes another way
					before := home.head()
					byHand(home)
					check()
					moveTo(before)
					check()
					home.commitForged()
				},
				func() { // the same commits come by hand, and then in a pull that gives the last of them another parent
					before := home.head()
					theirs()
					server.git("", "update-ref", mainRef, server.id("Undo", "commit-tree", "-p", "main", string(before)+"^{tree}"))
					home.git("", "fetch", "-q", server.repository, "main:main")
					check()
					moveTo(before)
					check()
					pullNow()
				},
			}
			for _, i := range random.Perm(len(steps)) {
				steps[i]()
				check()
			}
		})
	}
}
