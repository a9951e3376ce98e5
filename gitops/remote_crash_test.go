package gitops

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"amux/gitops/refusal"
	"amux/testdata/standin/trap"
)

// exchange pulls from a server, and then pushes to it. Its answer names the revision that the pull made.
func (r request) exchange(ctx context.Context, l *Library) (a answer, err error) {
	address, err := ParseAddress(r.Server)
	if err != nil {
		return a, err
	}
	remote := Remote{Address: address, Branch: "main"}
	if _, a.Revision, err = pull(ctx, l, remote); err != nil && !refusal.Is(err, refusal.NoChange) {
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
		"merge, full disk":  {true, trap.FullDisk, 11, "read-tree merge write-tree diff-tree commit-tree pack-objects update-ref ls-remote log log log push"},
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
				home, server := template.home.copy(t), newServer(t)
				server.git("", "fetch", "-q", template.server.repository, "main:main")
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
					wantExchangeToFinish(t, team{home.open(t), home, server, Remote{}}, template, outcome)
				})
			}
			if steps := strings.Join(broken, " "); !strings.Contains(steps, c.steps) {
				t.Errorf("only these steps were broken: %s", steps)
			}
		})
	}
}

// wantExchangeToFinish restarts after a broken pull or push, and tries both again.
func wantExchangeToFinish(t *testing.T, tm, before team, outcome trap.Outcome) {
	head := tm.home.head()
	var a answer
	if json.Unmarshal([]byte(outcome.Stdout), &a) == nil && ((head != before.home.head()) != (a.Revision == head) || a.Refusal == nil && tm.server.head() != head) {
		t.Fatalf("the answer was %s; main is at %s, and the server at %s", outcome.Stdout, head, tm.server.head())
	}
	wantServed(t, tm.Library, head)
	tm.home.wantTidy()

	_, err := request{Server: tm.server.repository}.exchange(t.Context(), tm.Library)
	succeed(t, err)
	commits, err := tm.Log(t.Context(), Query{Limit: 2})
	succeed(t, err)
	if commits[0].Revision != tm.server.head() || commits[0].Trailer(ApproverTrailer) != "me" || commits[1].Revision != before.home.head() {
		t.Errorf("the history is not one pull, which the server has: %v", commits)
	}
}
