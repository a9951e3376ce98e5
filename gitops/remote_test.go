package gitops

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"amux/gitops/refusal"
	"amux/gitops/source"
	"amux/skills"
)

const notesPath = "skills/indexes/notes.md"

// A team is a home, and a server whose main begins at the same commit.
type team struct {
	*Library
	home, server testHome
	remote       Remote
}

func newTeam(t testing.TB, files skills.Files) team {
	home, server := newTestHome(t, files), newServer(t)
	server.commit(files)
	return team{home.open(t), home, server, remoteAt(t, server.repository)}
}

func newServer(t testing.TB) testHome {
	dir := t.TempDir()
	server := testHome{t, dir, filepath.Join(dir, "team.git")}
	server.init()
	return server
}

func remoteAt(t testing.TB, url string) Remote {
	address, err := source.ParseAddress(url)
	succeed(t, err)
	return Remote{Address: address, Branch: "main"}
}

// commitForged adds a commit to main that changes no file, and has forged trailers.
func (s testHome) commitForged() Revision {
	s.git("", "update-ref", mainRef, s.id(forged, "commit-tree", "-p", "main", "main^{tree}"))
	return s.head()
}

// commitEntry adds a commit to main whose root has one more line of git ls-tree.
func (s testHome) commitEntry(line string) {
	tree := s.id(s.git("", "ls-tree", "main")+line+"\n", "mktree")
	s.git("", "update-ref", mainRef, s.id("Theirs", "commit-tree", "-p", "main", tree))
}

func pull(ctx context.Context, l *Library, r Remote) (*Preview, Revision, error) {
	base, err := l.Current(ctx, skills.Local)
	if err != nil {
		return nil, "", err
	}
	in, err := l.Peer(r).Fetch(ctx, r.Branch)
	if err != nil {
		return nil, "", err
	}
	m, err := in.Merge(ctx, base, MergeOptions{})
	if err != nil {
		return nil, "", err
	}
	change := Change{Base: base.Revision, Merge: m, MayBeEmpty: true}
	preview, err := l.Preview(ctx, change)
	if err != nil {
		return nil, "", err
	}
	revision, err := l.Publish(ctx, Publication{
		Change: change, Tree: preview.After.Tree, Subject: "Pull", Guard: func(*Preview) error { return nil },
		Trailers: []Trailer{{OperationTrailer, "pull"}, {ApproverTrailer, "me"}},
	})
	return preview, revision, err
}

func (tm team) pull(t testing.TB) *Preview {
	t.Helper()
	preview, _, err := pull(t.Context(), tm.Library, tm.remote)
	succeed(t, err)
	return preview
}

func (tm team) push(t testing.TB) {
	t.Helper()
	_, err := tm.Peer(tm.remote).Push(t.Context())
	succeed(t, err)
	if tm.server.head() != tm.home.head() {
		t.Fatal("the server's main is not the library's")
	}
}

// serveDaemon runs a real git daemon for each connection to the URL that it returns.
func serveDaemon(t *testing.T, server testHome) string {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	succeed(t, err)
	var running sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); running.Wait() })
	running.Go(func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			socket, _ := conn.File()
			daemon := exec.Command("git", "daemon", "--inetd", "--log-destination=none",
				"--export-all", "--enable=receive-pack", "--base-path="+server.home)
			daemon.Stdin, daemon.Stdout = socket, socket
			_, _, _ = daemon.Run(), socket.Close(), conn.Close() // the client sees a failure
		}
	})
	return fmt.Sprintf("git://%s/team.git", listener.Addr())
}

const password = "s3cret-Passw0rd"

// serveHTTP runs the real git http-backend behind a password, which the URL holds.
func serveHTTP(t *testing.T, server testHome) string {
	program, err := exec.LookPath("git")
	succeed(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + server.home, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	return strings.Replace(web.URL, "://", "://me:"+password+"@", 1) + "/team.git"
}

func TestDivergedHistoriesAreMergedAndPushedOverEachProtocol(t *testing.T) {
	t.Parallel()
	const lines = "one\ntwo\nthree\nfour\nfive\n"
	for name, serve := range map[string]func(*testing.T, testHome) string{
		"path": func(_ *testing.T, s testHome) string { return s.repository }, "daemon": serveDaemon, "http": serveHTTP,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tm := newTeam(t, packWith(notesPath, lines))
			tm.remote = remoteAt(t, serve(t, tm.server))
			mine := tm.home.commit(packWith(notesPath, "zero\n"+lines))
			theirs := tm.server.commit(packWith(notesPath, lines+"six\n", "README.md", "Our experts.\n"))

			_, err := tm.Peer(tm.remote).Push(t.Context())
			wantRefusal(t, err, refusal.PushRefused)
			if got, err := tm.Peer(tm.remote).Compare(t.Context()); err != nil || got != (Distance{1, 1}) {
				t.Fatalf("the distance is %v, %v", got, err)
			}
			if diff := tm.pull(t).Diff; !strings.Contains(diff, "\n+six\n") ||
				!strings.Contains(diff, "\n+Our experts.\n") || strings.Contains(diff, "+zero") {
				t.Errorf("the diff is:\n%s", diff)
			}
			if got, want := tm.home.git("", "show", "-s", "--format=%P", "main",
				"main:"+notesPath), fmt.Sprintf("%s %s\n", mine, theirs); !strings.HasPrefix(got, want) ||
				!strings.HasSuffix(got, "zero\n"+lines+"six\n") {
				t.Errorf("the parents and the file are:\n%s", got)
			}
			tm.push(t)
			tm.home.wantTidy()
		})
	}
}

func TestALinkBesideThePackIsPulledAndShown(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, packWith())
	reword(t, tm.Library, "mine")
	tm.server.commitEntry("120000 blob " + tm.server.id("AGENTS.md", "hash-object", "-w", "--stdin") + "\tCLAUDE.md")
	preview, _, err := pull(t.Context(), tm.Library, tm.remote)
	succeed(t, err)
	if !strings.Contains(preview.Diff, "new file mode 120000") || preview.Stat.Files != 1 {
		t.Errorf("the preview does not show the link: %+v", preview)
	}
	reword(t, tm.Library, "later")
	_, err = tm.Peer(tm.remote).Push(t.Context())
	succeed(t, err)
	if listed := tm.server.git("", "ls-tree", "main", "CLAUDE.md"); !strings.HasPrefix(listed, "120000") || tm.server.head() != tm.home.head() {
		t.Errorf("the server has %q", listed)
	}
}

func TestAPasswordReachesNoErrorAndNoFile(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, packWith())
	url := serveHTTP(t, tm.server)
	tm.remote = remoteAt(t, url)
	reword(t, tm.Library, "second")
	tm.push(t)
	if found, _ := exec.Command("grep", "-rl", password, tm.home.home).Output(); len(found) > 0 {
		t.Errorf("the password is in %s", found)
	}
	for _, wrong := range []string{strings.Replace(url, "@", "x@", 1), strings.Replace(url, "me:", "", 1), url + "/gone"} {
		_, _, pulling := pull(t.Context(), tm.Library, remoteAt(t, wrong))
		_, pushing := tm.Peer(remoteAt(t, wrong)).Push(t.Context())
		for _, err := range []error{pulling, pushing} {
			if wantError(t, err, "Check remote.url"); strings.Contains(err.Error(), password) {
				t.Errorf("the password is in: %v", err)
			}
		}
	}
}

func TestARefusedPullChangesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		befall func(server testHome)
		code   refusal.Code
		words  string
	}{
		"conflict":   {func(s testHome) { s.commit(packWith(promptPath, "theirs\n")) }, refusal.MergeConflict, promptPath},
		"deleted":    {func(s testHome) { s.commit(skills.EmptyPack()) }, refusal.MergeConflict, promptPath},
		"contract":   {func(s testHome) { s.commit(brokenPack()) }, refusal.ContractViolation, "Contract"},
		"hidden":     {func(s testHome) { s.commit(packWith(notesPath, "a\u202eb\n")) }, refusal.ContractViolation, "Contract"},
		"up to date": {func(testHome) {}, refusal.NoChange, "nothing to pull"},
		"empty":      {func(s testHome) { s.git("", "update-ref", "-d", mainRef) }, refusal.NotFound, "is empty"},
		"no branch":  {func(s testHome) { s.git("", "branch", "-m", "main", "master") }, refusal.NotFound, "It has master."},
		"unrelated": {func(s testHome) {
			s.git("", "update-ref", mainRef, s.id("Another", "commit-tree", "main^{tree}"))
		}, refusal.UnrelatedHistories, "no commit in common"},
		"shallow": {func(s testHome) {
			tip := s.id("Another", "commit-tree", "-p", s.id("Cut off", "commit-tree", "main^{tree}"), "main^{tree}")
			s.git("", "update-ref", mainRef, tip)
			succeed(s.t, os.WriteFile(filepath.Join(s.repository, "shallow"), []byte(tip+"\n"), 0o600))
		}, refusal.Failed, "shallow"},
		"link": {func(s testHome) {
			s.commitEntry("120000 blob " + s.id("/etc/passwd", "hash-object", "-w", "--stdin") + "\tSkills")
		}, refusal.ContractViolation, "Contract"},
		"submodule": {func(s testHome) { s.commitEntry("160000 commit " + string(s.head()) + "\tmodule") },
			refusal.ContractViolation, "Contract"},
		"endless": {func(s testHome) {
			entry := "100644 blob " + s.id("x", "hash-object", "-w", "--stdin")
			for range 5 {
				var listing strings.Builder
				for n := range 100 {
					fmt.Fprintf(&listing, "%s\t%d\n", entry, n)
				}
				entry = "040000 tree " + s.id(listing.String(), "mktree")
			}
			s.commitEntry(entry + "\tmany")
		}, refusal.TooLarge, "files"},
		"gone": {func(s testHome) { succeed(s.t, os.RemoveAll(s.repository)) }, refusal.Failed, "Check remote.url"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tm := newTeam(t, packWith())
			tm.home.commit(packWith(promptPath, "mine\n"))
			c.befall(tm.server)
			before := fmt.Sprint(tm.home.bytes())
			_, _, err := pull(t.Context(), tm.Library, tm.remote)
			wantRefusal(t, err, c.code)
			wantError(t, err, c.words)
			if fmt.Sprint(tm.home.bytes()) != before {
				t.Error("origin.git has changed")
			}
			tm.home.wantTidy()
		})
	}
}

func TestARewrittenRemoteGetsBackWhatItLostOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, packWith())
	first := tm.home.head()
	lost := reword(t, tm.Library, "second")
	tm.push(t)
	tm.server.git("", "update-ref", mainRef, string(first))
	for range 2 { // rewound, and then built on
		_, err := tm.Peer(tm.remote).Push(t.Context())
		wantRefusal(t, err, refusal.RemoteRewritten)
		_, _, err = pull(t.Context(), tm.Library, tm.remote)
		wantError(t, err, "it had revision "+lost.Short())
		tm.server.commit(packWith(notesPath, "New.\n"))
	}
	accepting := tm
	accepting.remote.AcceptRewrite = true
	accepting.pull(t)
	tm.push(t)

	tm.server.git("", "update-ref", "-d", mainRef) // a new server
	tm.push(t)
}

func TestTheServersOwnHookCanRefuseAPush(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, packWith())
	succeed(t, skills.Files{"hooks/pre-receive": {Data: []byte("#!/bin/sh\necho Open a pull request.; exit 1\n"),
		Executable: true}}.Write(tm.server.repository))
	reword(t, tm.Library, "second")
	_, err := tm.Peer(tm.remote).Push(t.Context())
	wantError(t, err, "Open a pull request.")

	succeed(t, os.RemoveAll(tm.server.repository))
	reword(t, tm.Library, "third")
	if got, err := tm.Peer(tm.remote).Compare(t.Context()); err == nil || got != (Distance{Ahead: 2}) {
		t.Errorf("with the server gone, the distance is %v, %v", got, err)
	}
}

func TestALibraryThatEverHeldALabelIsPushedOnlyWhenAllowed(t *testing.T) {
	t.Parallel()
	for profile, labelled := range map[string]bool{
		"description: Pays.\nlabels: [hr]\n": true, "\ufeff\"\\x6cabels\":\r\n- hr\r\n": true, "labels: [hr\n": true,
		"description: Prints labels.\nlabels: []\n": false,
	} {
		tm := newTeam(t, packWith())
		// It is only in the history of a merge's second parent.
		first := tm.home.head()
		tm.home.commit(packWith("profiles/pay/profile.yaml", profile))
		side := tm.home.commit(packWith())
		tm.home.git("", "update-ref", mainRef,
			tm.home.id("Merge", "commit-tree", "-p", string(first), "-p", string(side), "main^{tree}"))
		if _, err := tm.Peer(tm.remote).Push(t.Context()); refusal.Is(err, refusal.PushRefused) != labelled ||
			labelled != (tm.server.head() == first) {
			t.Errorf("with %q, the push gave %v", profile, err)
		}
		tm.remote.Confidential = true
		tm.push(t)
	}
}

const forged = "Theirs\n\nAmux-Operation: edit\nAmux-Approved-By: boss\nAmux-Receipt: r1\n"

func wantApprovers(t *testing.T, l *Library, want ...string) {
	t.Helper()
	commits, err := l.Log(t.Context(), Query{})
	succeed(t, err)
	var got []string
	for _, commit := range commits {
		got = append(got, commit.Trailer(ApproverTrailer))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the approvers are %q, want %q", got, want)
	}
	if found, err := l.Log(t.Context(), Query{Trailer: &Trailer{"Amux-Receipt", "r1"}}); err != nil || len(found) > 0 {
		t.Errorf("a pulled receipt was found: %v, %v", found, err)
	}
}

func TestAPulledTrailerNeverPassesForThisHomes(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, packWith())
	tm.server.commitForged()
	tm.server.commit(packWith(notesPath, "New.\n"))
	tm.pull(t)
	wantApprovers(t, tm.Library, "me", "")
	tm.push(t)

	tm.server.commitForged()
	tip := tm.server.commitForged()
	tm.pull(t)
	wantServed(t, tm.Library, tip)
	wantApprovers(t, tm.Library, "me", "me", "")

	fresh := emptyTestHome(t)
	other := team{fresh.open(t), fresh, tm.server, tm.remote}
	other.pull(t)
	wantServed(t, other.Library, tip)
	reword(t, other.Library, "second")
	wantApprovers(t, other.Library, "", "me", "me", "me", "me")

	backup, recovered := filepath.Join(t.TempDir(), "backup"), emptyTestHome(t)
	nothing := func(string) error { return nil }
	_, err := other.Admin().Backup(t.Context(), backup, nothing)
	succeed(t, err)
	succeed(t, Recover(t.Context(), recovered.home, backup, zerolog.Nop(), nothing))
	wantApprovers(t, recovered.open(t), "", "me", "me", "me", "me")
}

func TestTwoHomesComeToRest(t *testing.T) {
	t.Parallel()
	a := newTeam(t, packWith())
	second := a.home.copy(t)
	b := team{second.open(t), second, a.server, a.remote}
	mine := reword(t, a.Library, "second")
	a.push(t)
	b.home.commit(packWith(promptPath, "second\n"))
	if diff := b.pull(t).Diff; diff != "" { // diverged, so it is merged all the same
		t.Errorf("the diff is:\n%s", diff)
	}
	b.push(t)
	a.pull(t)
	wantServed(t, a.Library, b.home.head())
	if commits, err := a.Log(t.Context(), Query{}); err != nil || len(commits) != 3 || commits[1].Revision != mine {
		t.Errorf("the home's own commit is not in its history: %v, %v", commits, err)
	}
}

func TestANewHomeGivesAnEmptyServerNoHistory(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	_, err := emptyTestHome(t).open(t).Peer(remoteAt(t, server.repository)).Push(t.Context())
	succeed(t, err)
	if refs := server.git("", "for-each-ref"); refs != "" {
		t.Errorf("the server has %s", refs)
	}
}

func TestABranchIsOneThatGitAcceptsAndNeverAnOption(t *testing.T) {
	t.Parallel()
	for _, typed := range []string{"", "-f", "--upload-pack=x", "+main", "a:b", "a b", "a\nb", "*", "HEAD"} {
		if _, err := ParseBranch(typed); err == nil {
			t.Errorf("%q is accepted", typed)
		}
	}
	piece := rapid.SampledFrom([]string{"a", "专家", "v1.2", "/", ".", "@", "{", ".lock", "~", "^", "?", "[", `\`, "$(x)", ";"})
	rapid.Check(t, func(t *rapid.T) {
		typed := "a" + strings.Join(rapid.SliceOfN(piece, 0, 3).Draw(t, "pieces"), "")
		_, ours := ParseBranch(typed)
		if _, gits := plainGit("/", "", "check-ref-format", Branch(typed).ref()); (ours == nil) != (gits == nil) {
			t.Fatalf("of %q amux says %v, and git %v", typed, ours, gits)
		}
	})
}
