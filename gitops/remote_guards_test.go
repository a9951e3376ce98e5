package gitops

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
)

func (tm team) forgetRemote(t *testing.T) {
	succeed(t, os.Remove(filepath.Join(filepath.Dir(tm.home.repository), remoteFile)))
}

// recovered returns the team with a new home, which is filled from a backup of its own.
func (tm team) recovered(t *testing.T) team {
	backup, home := filepath.Join(t.TempDir(), "backup"), emptyTestHome(t)
	nothing := func(string) error { return nil }
	_, err := tm.Admin().Backup(t.Context(), backup, nothing)
	succeed(t, err)
	succeed(t, Recover(t.Context(), home.home, backup, zerolog.Nop(), nothing))
	tm.Library, tm.home = home.open(t), home
	succeed(t, tm.Admin().FinishRecovery(t.Context(), nothing))
	return tm
}

func TestACommitThatWasForcedOffTheServerStaysOff(t *testing.T) {
	t.Parallel()
	pulled := func(t *testing.T, tm team) { tm.server.commit(packWith(notesPath, "Leak.\n")); tm.pull(t) }
	pushed := func(t *testing.T, tm team) { reword(t, tm.Library, "leak"); tm.push(t) }
	for name, befall := range map[string]func(*testing.T, *team){
		"pulled, then a crash": func(t *testing.T, tm *team) { pulled(t, *tm); tm.forgetRemote(t) },
		"moved to, then a crash": func(t *testing.T, tm *team) {
			tm.server.commitForged()
			tm.pull(t)
			tm.forgetRemote(t)
		},
		"started from, then a crash": func(t *testing.T, tm *team) {
			tm.home = emptyTestHome(t)
			tm.Library = tm.home.open(t)
			pulled(t, *tm)
			tm.forgetRemote(t)
		},
		"pulled, then recovered": func(t *testing.T, tm *team) { pulled(t, *tm); *tm = tm.recovered(t) },
		"pushed, then recovered": func(t *testing.T, tm *team) { pushed(t, *tm); *tm = tm.recovered(t) },
		"pushed, then respelled": func(t *testing.T, tm *team) {
			pushed(t, *tm)
			tm.remote = remoteAt(t, "file://"+tm.server.repository)
		},
		"pushed, then a wrong address": func(t *testing.T, tm *team) {
			pushed(t, *tm)
			other := newServer(t)
			other.commit(brokenPack())
			_, err := tm.Peer(remoteAt(t, other.repository)).Push(t.Context())
			wantRefusal(t, err, refusal.UnrelatedHistories)
		},
		"pushed, while a slower process compares": func(t *testing.T, tm *team) {
			tm.push(t)
			stale := tm.Peer(tm.remote).lastComparison()
			pushed(t, *tm)
			tm.Peer(tm.remote).storeComparison(stale, stale)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tm := newTeam(t, packWith())
			first := tm.server.head()
			befall(t, &tm)
			tm.server.git("", "update-ref", mainRef, string(first))
			_, err := tm.Peer(tm.remote).Push(t.Context())
			if wantRefusal(t, err, refusal.RemoteRewritten); tm.server.head() != first {
				t.Error("the server has it again")
			}
			tm.remote.AcceptRewrite = true
			tm.push(t)
		})
	}
}

func TestAnEmptiedServerIsFilledOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, packWith())
	unasked := tm
	unasked.remote.Unasked = true
	unasked.push(t)
	tm.server.git("", "update-ref", "-d", mainRef)
	for _, prompt := range []string{"second", "third"} {
		reword(t, tm.Library, prompt)
		_, err := tm.Peer(unasked.remote).Push(t.Context())
		wantRefusal(t, err, refusal.RemoteRewritten)
	}
	tm.push(t)

	tm.server.git("", "branch", "-m", "main", "merged") // as after a pull request
	unasked.push(t)

	unasked.remote.Plugin.Branch = "merged" // now that is no other copy of the library
	tm.server.git("", "update-ref", "-d", mainRef)
	_, err := tm.Peer(unasked.remote).Push(t.Context())
	wantRefusal(t, err, refusal.RemoteRewritten)
}

func TestAPushFailsIfTheBranchWasMovedBackSinceItWasSeen(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, packWith())
	first, seen := tm.home.head(), reword(t, tm.Library, "leak")
	head := reword(t, tm.Library, "more")
	err := tm.Library.home.withScratchRepo(t.Context(), func(repo *scratchRepo) error {
		return repo.Push(t.Context(), git.Remote{URL: tm.server.repository}, seen.id(), head.id(), mainRef)
	})
	if wantError(t, err, "stale info"); tm.server.head() != first {
		t.Error("the server's branch has moved")
	}
}

func TestThePushesOfOneHomeTakeTurns(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, packWith())
	reword(t, tm.Library, "second")
	var (
		pushers sync.WaitGroup
		sent    atomic.Int64
	)
	for range 3 {
		pushers.Go(func() {
			pushed, err := tm.Peer(tm.remote).Push(t.Context())
			if sent.Add(int64(pushed.Ahead)); err != nil {
				t.Error(err)
			}
		})
	}
	if pushers.Wait(); sent.Load() != 1 {
		t.Errorf("one commit was sent %d times", sent.Load())
	}
}

// It is not parallel, since it counts the allocations of the whole process.
func TestAPullTakesMemoryByTheBytesThatItMayKeep(t *testing.T) {
	allocated := func(path string, size int) (uint64, error) {
		tm := newTeam(t, packWith())
		tm.server.commit(packWith(path, strings.Repeat("0\n", size/2)))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		in, err := tm.Peer(tm.remote).Fetch(t.Context(), "main")
		if err == nil {
			_, err = in.Merge(t.Context(), current(t, tm.Library), MergeOptions{})
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc, err
	}
	for _, path := range []string{notesPath, "outside.csv"} {
		got, err := allocated(path, 9<<20)
		if wantRefusal(t, err, refusal.ContractViolation); got > 2<<20 || refusal.From(err).Findings[0].Path != path {
			t.Errorf("%d bytes were allocated to find %v", got, refusal.From(err).Findings)
		}
	}
	if got, err := allocated(notesPath, 2<<20); err != nil || got > 8<<20 {
		t.Errorf("%d bytes were allocated for a file of 2 MiB: %v", got, err)
	}
}

func TestAPullIsCheckedOnlyForTheLinesThatItAdds(t *testing.T) {
	t.Parallel()
	const old = "a\u202eb\r\nc\n"
	tm := newTeam(t, packWith(notesPath, old))
	tm.server.commit(packWith(notesPath, old+"d\u200be\n"))
	if got := fmt.Sprint(tm.pull(t).Warnings); !strings.Contains(got, "line 3 holds U+200B") {
		t.Errorf("the warnings are %s", got)
	}
	tm.server.commit(packWith(notesPath, old+"f\u202eg\n"))
	_, _, err := pull(t.Context(), tm.Library, tm.remote)
	if findings := refusal.From(err).Findings; len(findings) != 1 || findings[0].Line != 3 {
		t.Errorf("the findings are %v", findings)
	}
}

func TestGitEndsWithTheProcessThatStartedIt(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"git", "http"} { // for http, a helper of git's holds the connection
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		succeed(t, err)
		line, err := json.Marshal(request{Server: fmt.Sprintf("%s://%s/team.git", scheme, silent.Addr())})
		succeed(t, err)
		cmd := publisher(newTestHome(t, packWith()))
		cmd.Stdin = strings.NewReader(string(line))
		succeed(t, cmd.Start())
		link, err := silent.Accept()
		succeed(t, err)
		succeed(t, cmd.Process.Kill())
		_, _ = io.Copy(io.Discard, link) // returns only once git has gone
		_, _, _ = cmd.Wait(), link.Close(), silent.Close()
	}
}

func TestAnyDateOfACommitFitsInJSON(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]int64{
		"1700000000": 1700000000, "": 0, "-1": 0, "1700000000000": 0, "253402300799": 0, "99999999999999999999": 0,
	} {
		got := parseTime(text)
		if _, err := json.Marshal(got); err != nil || got.Unix() != want {
			t.Errorf("%q is read as %v: %v", text, got, err)
		}
	}
}
