package gitops

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/interop"
	"amux/testdata/standin/trap"
)

var plugins = PluginBranch{"plugins", "team"}

func newDeliveringTeam(t testing.TB, files skills.Files) team {
	tm := newTeam(t, files)
	tm.remote.Plugin = plugins
	return tm
}

func (tm team) wantDelivered(t testing.TB, prompt string) {
	t.Helper()
	if got := tm.server.git("", "show", "plugins:agents/dba.md"); !strings.HasSuffix(got, "---\n"+prompt+"\n") {
		t.Fatalf("the branch has %q, want the prompt %s", got, prompt)
	}
}

// rendering returns the tree of main as a plugin.
func rendering(t testing.TB, l *Library) (tree string) {
	head := current(t, l)
	succeed(t, l.withPluginRepo(t.Context(), func(repo *pluginRepo) error {
		id, err := repo.render(t.Context(), head, stamp{interop.PluginFormat, plugins.Name, head.Revision})
		tree = id.String()
		return err
	}))
	return tree
}

func TestRenderingAChangeGivesWhatRenderingAllDoes(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	l := s.open(t)
	rapid.Check(t, func(rt *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(rt, "choice") }
		more := []string{"pack.yaml", pick("format: 1\n", "format: 1\n", "format: 1\ndefaults: {permission: full}\n"),
			"skills/README.md", pick("a", "b"), "skills/indexes/" + pick("a.md", "b.md", "evals/a.md"), "Text.\n"}
		if expert := pick("", "other", "评审"); expert != "" {
			more = append(more, "profiles/"+expert+"/prompt.md", "Other.\n", "profiles/"+expert+"/profile.yaml",
				"description: Other.\n"+pick("", "skills: [indexes]\n")+pick("", "labels: [secret]\n"))
		}
		s.commit(packWith(more...))
		succeed(t, l.Valid(t.Context()))
		stepwise := rendering(t, l)
		succeed(t, os.RemoveAll(filepath.Join(s.repository, "../plugin.git")))
		if whole := rendering(t, l); stepwise != whole {
			rt.Fatalf("the change gives %s, and the whole %s", stepwise, whole)
		}
	})
}

func TestThePluginBranchNeverGoesBackOrAheadOfAPull(t *testing.T) {
	t.Parallel()
	tm := newDeliveringTeam(t, packWith())
	other := tm
	other.home = newTestHome(t, packWith())
	other.Library = other.home.open(t)
	tm.push(t)
	reword(t, other.Library, "second")
	other.push(t)
	tm.server.commit(packWith(promptPath, "unconfirmed\n"))
	for _, home := range []team{tm, other} {
		pushed, err := home.Peer(home.remote).Push(t.Context())
		if err != nil || pushed.Delivered {
			t.Fatalf("%+v, %v", pushed, err)
		}
	}
	tm.wantDelivered(t, "second")
	tm.pull(t)
	if err := tm.Peer(tm.remote).CheckPlugin(t.Context()); !errors.Is(err, ErrNotDelivered) {
		t.Errorf("before the push: %v", err)
	}
	tm.push(t)
	tm.wantDelivered(t, "unconfirmed")

	tm.remote.Plugin.Name, tm.remote.Unasked = "acme", true
	_, err := tm.Peer(tm.remote).Push(t.Context())
	wantRefusal(t, err, refusal.PushRefused)
	newer := stamp{interop.PluginFormat + 1, "acme", tm.home.head()}.message()
	tm.server.git("", "update-ref", "refs/heads/plugins", tm.server.id(newer, "commit-tree", "-p", "plugins", "plugins^{tree}"))
	_, err = tm.Peer(tm.remote).Push(t.Context())
	wantError(t, err, "newer amux")
}

func TestADamagedPluginRepoIsMadeAgain(t *testing.T) {
	t.Parallel()
	tm := newDeliveringTeam(t, packWith())
	tm.push(t)
	for n, file := range []string{renderedRef + ".lock", seenRef + ".lock", seenRef, "HEAD", "config", "objects/info/alternates"} {
		succeed(t, os.WriteFile(filepath.Join(tm.home.repository, "../plugin.git", file), []byte("[broken"), 0o600))
		reword(t, tm.Library, fmt.Sprint(n))
		tm.push(t)
		tm.wantDelivered(t, fmt.Sprint(n))
	}
}

func TestDeliverySurvivesAFaultAtEveryStep(t *testing.T) {
	t.Parallel()
	for _, fault := range []trap.Fault{trap.FullDisk, trap.LostReply, trap.KillAfter} {
		t.Run(fault.Name, func(t *testing.T) {
			t.Parallel()
			tm := newDeliveringTeam(t, packWith())
			tm.push(t)
			plain := tm
			plain.remote.Plugin = PluginBranch{}
			line, err := json.Marshal(request{Server: tm.server.repository, Deliver: true})
			succeed(t, err)
			var broken []string
			const opening = 5 // the calls that open the library, which other tests break
			for n := opening + 1; ; n++ {
				// A commit by hand makes each round fetch too.
				byHand := tm.server.id(fmt.Sprint(n), "commit-tree", "-p", "plugins", "plugins^{tree}")
				tm.server.git("", "update-ref", "refs/heads/plugins", byHand)
				reword(t, tm.Library, fmt.Sprint(n))
				plain.push(t)
				cmd := publisher(tm.home)
				cmd.Stdin = strings.NewReader(string(line))
				outcome := fault.Run(t, n, cmd)
				if outcome.Call == "" {
					break
				}
				broken = append(broken, outcome.Call)
				if tm.server.id("", "rev-parse", "plugins") != byHand {
					tm.wantDelivered(t, fmt.Sprint(n))
				}
				tm.push(t)
				tm.wantDelivered(t, fmt.Sprint(n))
				if parent := tm.server.id("", "rev-parse", "plugins^"); parent != byHand {
					t.Fatalf("after a fault in %s, the branch has not exactly one new commit", outcome.Call)
				}
			}
			tm.server.git("", "fsck", "--strict")
			for _, step := range []string{"ls-remote", "fetch", "fast-import", "commit-tree", "push", "update-ref", "gc"} {
				if !slices.Contains(broken, step) {
					t.Errorf("%s is not among the broken steps: %s", step, broken)
				}
			}
		})
	}
}

// BenchmarkDelivery times what follows one publication: its rendering alone, and that with the branch's push
// to a repository on this machine.
func BenchmarkDelivery(b *testing.B) {
	for _, experts := range []int{100, 1000} {
		b.Run(fmt.Sprint("experts=", experts), func(b *testing.B) {
			pack := largePack(experts)
			tm, edits := newDeliveringTeam(b, pack), newEditor(pack)
			tm.push(b)
			plain := tm
			plain.remote.Plugin = PluginBranch{}
			for _, step := range []struct {
				name string
				run  func(*testing.B)
			}{
				{"render", func(b *testing.B) { rendering(b, tm.Library) }},
				{"render+push", func(b *testing.B) {
					if pushed, err := tm.Peer(tm.remote).deliver(b.Context(), current(b, tm.Library)); err != nil || !pushed {
						b.Fatal(pushed, err)
					}
				}},
			} {
				b.Run(step.name, func(b *testing.B) {
					var spent int64
					for b.Loop() {
						b.StopTimer()
						change := Change{Base: current(b, tm.Library).Revision, Target: "e5", Patch: edits.patch(true)}
						p, err := approved(b.Context(), tm.Library, change)
						succeed(b, err)
						_, err = tm.Publish(b.Context(), p)
						succeed(b, err)
						plain.push(b)
						b.StartTimer()
						spent -= cpuTime(b)
						step.run(b)
						spent += cpuTime(b)
					}
					b.ReportMetric(float64(spent)/float64(b.N), "cpu-ns/op")
				})
			}
		})
	}
}
