package gitops

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/gitops/source"
	"amux/skills"
	"amux/testdata/standin/trap"
)

// With this variable naming a home, the test binary is a publisher: it opens
// the library there, and answers each request on its input.
const publisherVariable = "GITOPS_TEST_PUBLISHER"

// A request swaps the prompt From for To. Without a To, it reads.
type request struct {
	Base     Revision
	Tree     TreeID // previewed first if it is empty
	From, To string
	Server   string // if set, the request is to pull and push instead
	Deliver  bool   // to push with a plugin branch, and not to pull
}

type answer struct {
	Revision Revision
	Prompt   string
	Refusal  *refusal.Error
}

func publisher(s testHome) *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	// Without atexit_sleep_ms, a process built with -race takes a second to exit.
	cmd.Env = append(os.Environ(), publisherVariable+"="+s.home, "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	return cmd
}

func runPublisher(home string) int {
	ctx := context.Background()
	l, err := Open(ctx, home, zerolog.Nop())
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer l.Close()
	for requests := json.NewDecoder(os.Stdin); ; {
		var r request
		if requests.Decode(&r) != nil {
			return 0
		}
		a, err := r.do(ctx, l)
		if err != nil {
			a.Refusal = refusal.From(err)
		}
		if json.NewEncoder(os.Stdout).Encode(a) != nil {
			return 1
		}
	}
}

func (r request) do(ctx context.Context, l *Library) (a answer, err error) {
	if r.Server != "" {
		return r.pullAndPush(ctx, l)
	}
	if r.To == "" {
		view, err := l.Current(ctx, skills.Local)
		if err != nil {
			return a, err
		}
		data, err := fs.ReadFile(view.FS, promptPath)
		return answer{Revision: view.Revision, Prompt: strings.TrimSpace(string(data))}, err
	}
	p := Publication{Change: rewording(r.Base, r.From, r.To), Tree: r.Tree, Subject: r.To, Guard: func(*Preview) error { return nil }}
	if r.Tree == "" {
		preview, _, err := l.check(ctx, p.Change)
		if err != nil {
			return a, err
		}
		p.Tree = preview.After.Tree
	}
	a.Revision, err = l.Publish(ctx, p)
	return a, err
}

// The publish is the one that brings on a repack, so that those steps are broken too.
func TestPublishSurvivesAFaultAtEveryStep(t *testing.T) {
	t.Parallel()
	template := newTestHome(t, packWith())
	l, p := pending(t, template)
	for n := range maxPacks - 1 {
		blob := template.id(fmt.Sprint(n), "hash-object", "-w", "--stdin")
		template.git(blob+"\n", "pack-objects", "-q", "objects/pack/pack")
	}
	succeed(t, l.Close())
	line, err := json.Marshal(request{Base: p.Base, Tree: p.Tree, From: "first", To: "second"})
	succeed(t, err)

	// Until the commit is built, the last two faults come to the same as the first two.
	const commitTree = 11
	for fault, first := range map[trap.Fault]int{trap.FullDisk: 1,
		trap.KillAfter: 1, trap.LostReply: commitTree, trap.KillBefore: commitTree} {
		t.Run(fault.Name, func(t *testing.T) {
			t.Parallel()
			var broken []string
			for n := first; ; n++ {
				s := template.copy(t)
				cmd := publisher(s)
				cmd.Stdin = strings.NewReader(string(line))
				outcome := fault.Run(t, n, cmd)
				if outcome.Call == "" {
					break
				}
				broken = append(broken, outcome.Call)
				t.Run(fmt.Sprint(n, " ", outcome.Call), func(t *testing.T) {
					s.t = t
					wantOldOrNew(t, s, p, outcome)
					if said := outcome.Stdout + outcome.Stderr; fault == trap.FullDisk &&
						strings.Contains(said, `"code"`) && !strings.Contains(said, "the disk is full") {
						t.Errorf("a full disk was reported as %s", said)
					}
				})
			}
			if steps := strings.Join(broken, " "); !strings.Contains(steps, "commit-tree pack-objects update-ref repack") {
				t.Errorf("only these steps were broken: %s", steps)
			}
		})
	}
}

// wantOldOrNew restarts after a broken publish, and tries it again.
func wantOldOrNew(t *testing.T, s testHome, p Publication, outcome trap.Outcome) {
	head := s.head()
	committed := head != p.Base
	var a answer
	if json.Unmarshal([]byte(outcome.Stdout), &a) == nil && (committed != (a.Refusal == nil) || committed != (a.Revision == head)) {
		t.Fatalf("the answer was %s, and main moved: %t", outcome.Stdout, committed)
	}
	l := s.open(t)
	wantServed(t, l, head)
	s.wantTidy()

	if _, err := l.Publish(t.Context(), p); committed {
		wantRefusal(t, err, refusal.RevisionConflict)
	} else {
		succeed(t, err)
	}
	if got, want := s.id("", "log", "-1", "--format=%P %T", "main"), fmt.Sprint(p.Base, " ", p.Tree); got != want {
		t.Errorf("main's parent and tree are %s, want %s", got, want)
	}
}

// pullAndPush pulls from a server, and then pushes to it. Its answer names the revision that the pull made.
func (r request) pullAndPush(ctx context.Context, l *Library) (a answer, err error) {
	address, err := source.ParseAddress(r.Server)
	if err != nil {
		return a, err
	}
	remote := Remote{Address: address, Branch: "main"}
	if r.Deliver {
		remote.Plugin = plugins
	} else if _, a.Revision, err = pull(ctx, l, remote); err != nil && !refusal.Is(err, refusal.NoChange) {
		return a, err
	}
	_, err = l.Peer(remote).Push(ctx)
	return a, err
}

func TestPullAndPushSurviveAFaultAtEveryStep(t *testing.T) {
	t.Parallel()
	// Each case begins at the first step that no other test or case breaks in the same way.
	for name, c := range map[string]struct {
		diverged bool
		fault    trap.Fault
		first    int
		steps    string
	}{
		"merge, full disk": {true, trap.FullDisk, 11,
			"read-tree merge write-tree diff-tree commit-tree pack-objects update-ref ls-remote log log log push"},
		"merge, lost reply": {true, trap.LostReply, 20, "update-ref ls-remote log log log push"},
		"merge, kill":       {true, trap.KillAfter, 19, "pack-objects update-ref ls-remote log log log push"},
		"forward, kill":     {false, trap.KillAfter, 14, "pack-objects update-ref update-ref"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			template := newTeam(t, packWith())
			if template.server.commitForged(); c.diverged {
				template.home.commit(packWith(promptPath, "mine\n"))
				template.server.commit(packWith(notesPath, "Theirs.\n"))
			}
			succeed(t, template.Close())
			var broken []string
			for n := c.first; ; n++ {
				home, server := template.home.copy(t), template.server.copy(t)
				r := request{Server: server.repository}
				line, err := json.Marshal(r)
				succeed(t, err)
				cmd := publisher(home)
				cmd.Stdin = strings.NewReader(string(line))
				outcome := c.fault.Run(t, n, cmd)
				if outcome.Call == "" {
					break
				}
				broken = append(broken, outcome.Call)
				t.Run(fmt.Sprint(n, " ", outcome.Call), func(t *testing.T) {
					home.t, server.t = t, t
					wantPullAndPushToFinish(t, team{home.open(t), home, server, Remote{}}, template, outcome)
				})
			}
			if steps := strings.Join(broken, " "); !strings.Contains(steps, c.steps) {
				t.Errorf("only these steps were broken: %s", steps)
			}
		})
	}
}

// wantPullAndPushToFinish restarts after a broken pull or push, and tries both again.
func wantPullAndPushToFinish(t *testing.T, tm, before team, outcome trap.Outcome) {
	head := tm.home.head()
	var a answer
	if json.Unmarshal([]byte(outcome.Stdout), &a) == nil &&
		((head != before.home.head()) != (a.Revision == head) || a.Refusal == nil && tm.server.head() != head) {
		t.Fatalf("the answer was %s; main is at %s, and the server at %s", outcome.Stdout, head, tm.server.head())
	}
	wantServed(t, tm.Library, head)
	tm.home.wantTidy()

	_, err := request{Server: tm.server.repository}.pullAndPush(t.Context(), tm.Library)
	succeed(t, err)
	commits, err := tm.Log(t.Context(), Query{Limit: 2})
	succeed(t, err)
	if commits[0].Revision != tm.server.head() ||
		commits[0].Trailer(ApproverTrailer) != "me" || commits[1].Revision != before.home.head() {
		t.Errorf("the history is not one pull, which the server has: %v", commits)
	}
}
