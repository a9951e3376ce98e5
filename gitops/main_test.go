package gitops

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// TestMain fails on a leaked goroutine, and makes the properties repeatable: -rapid.seed=0 explores.
func TestMain(m *testing.M) {
	if home := os.Getenv(publisherVariable); home != "" {
		os.Exit(runPublisher(home))
	}
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "15"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	var err error
	if preparedHome, err = prepareHome(); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(exit int) {
		_ = os.RemoveAll(preparedHome)
		os.Exit(exit)
	}))
}

const promptPath = "profiles/dba/prompt.md"

// packWith returns a small Pack, with more files given as paths and their texts.
func packWith(more ...string) skills.Files {
	files := skills.Files{}
	for pair := range slices.Chunk(append([]string{
		"pack.yaml", "format: 1\n",
		"profiles/dba/profile.yaml", "description: Minds the database.\nskills: [indexes]\n",
		promptPath, "first\n",
		"skills/indexes/SKILL.md", "---\nname: indexes\ndescription: Chooses indexes.\n---\n",
	}, more...), 2) {
		files[pair[0]] = skills.File{Data: []byte(pair[1])}
	}
	return files
}

func brokenPack() skills.Files { return packWith("profiles/dba/profile.yaml", "colour: blue\n") }

// fataler is what testing.TB and rapid.T have in common.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func succeed(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantRefusal(t fataler, err error, code refusal.Code) {
	t.Helper()
	if !refusal.Is(err, code) {
		t.Fatalf("got %v, want the refusal %s", err, code)
	}
}

func wantError(t fataler, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want an error that says %q", err, words)
	}
}

// A testHome is a home, and an admin who works on its origin.git by hand.
type testHome struct {
	t                fataler
	home, repository string
}

// emptyTestHome has no origin.git. Its path needs quoting wherever git reads one.
func emptyTestHome(t testing.TB) testHome {
	home := filepath.Join(t.TempDir(), `a "home": 家`)
	succeed(t, os.Mkdir(home, 0o700))
	return testHome{t, home, repositoryDir(home, skills.Local)}
}

// preparedHome is built once by TestMain. It has the builtin Pack, and a configured origin.git with no
// commit. Copying it saves each test the eight runs of git that set those up.
var preparedHome string

func prepareHome() (dir string, err error) {
	if dir, err = os.MkdirTemp("", "gitops-home"); err != nil {
		return "", err
	}
	ctx := context.Background()
	h, err := openHome(ctx, dir, zerolog.Nop())
	if err != nil {
		return "", err
	}
	builtin, err := h.openPack(ctx, skills.Builtin, skills.BuiltinPack)
	if err != nil {
		return "", err
	}
	builtin.close()
	return dir, h.initRepository(ctx, h.localDir())
}

// newTestHome returns a home whose main holds files.
func newTestHome(t testing.TB, files skills.Files) testHome {
	s := testHome{t, preparedHome, repositoryDir(preparedHome, skills.Local)}.copy(t)
	s.commit(files)
	return s
}

// handMadeTestHome returns a home that has nothing but an origin.git which amux has never seen.
func handMadeTestHome(t testing.TB, files skills.Files) testHome {
	s := emptyTestHome(t)
	s.init()
	s.commit(files)
	return s
}

func (s testHome) init(options ...string) {
	succeed(s.t, os.MkdirAll(s.repository, 0o700))
	s.git("", append([]string{"init", "-q", "--bare", "--template=", "-b", "main"}, options...)...)
}

// copy returns another home that holds what s does.
func (s testHome) copy(t testing.TB) testHome {
	other := emptyTestHome(t)
	succeed(t, os.CopyFS(other.home, os.DirFS(s.home)))
	other.repository = other.home + strings.TrimPrefix(s.repository, s.home)
	return other
}

func (s testHome) open(t testing.TB) *Library {
	t.Helper()
	l, err := Open(t.Context(), s.home, zerolog.Nop())
	succeed(t, err)
	t.Cleanup(func() { succeed(t, l.Close()) })
	return l
}

func plainGit(dir, stdin string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), &stderr
	cmd.Env = []string{
		"LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=admin", "GIT_AUTHOR_EMAIL=admin@example.com",
		"GIT_COMMITTER_NAME=admin", "GIT_COMMITTER_EMAIL=admin@example.com",
	}
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out), nil
}

func (s testHome) git(stdin string, args ...string) string {
	s.t.Helper()
	out, err := plainGit(s.repository, stdin, append([]string{"--git-dir=."}, args...)...)
	succeed(s.t, err)
	return out
}

func (s testHome) id(stdin string, args ...string) string {
	s.t.Helper()
	return strings.TrimSpace(s.git(stdin, args...))
}

func (s testHome) head() Revision { return Revision(s.id("", "rev-parse", "main")) }

// commit adds a commit that holds exactly files to main.
func (s testHome) commit(files skills.Files) Revision {
	s.t.Helper()
	var stream strings.Builder
	stream.WriteString("commit refs/heads/main\ncommitter admin <admin@example.com> 1750000000 +0000\ndata 7\nBy hand\n")
	if s.git("", "for-each-ref", mainRef) != "" {
		stream.WriteString("from refs/heads/main^0\ndeleteall\n")
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		mode := map[bool]int{false: 644, true: 755}[files[path].Executable]
		fmt.Fprintf(&stream, "M %d inline %s\ndata %d\n%s\n", mode, git.Quote(path), len(files[path].Data), files[path].Data)
	}
	s.git(stream.String(), "fast-import", "--quiet")
	return s.head()
}

// bytes returns every file of origin.git.
func (s testHome) bytes() map[string]string {
	files, fsys := map[string]string{}, os.DirFS(s.repository)
	succeed(s.t, fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = fs.ReadFile(fsys, path)
			files[path] = string(data)
		}
		return err
	}))
	return files
}

// wantTidy fails if origin.git is damaged, or if anything was left behind.
func (s testHome) wantTidy() {
	s.t.Helper()
	s.git("", "fsck", "--strict")
	for _, pattern := range []string{"../../../scratch/*", "*.lock", "refs/heads/*.lock", "objects/pack/*tmp*", "worktrees"} {
		if left, _ := filepath.Glob(filepath.Join(s.repository, pattern)); len(left) > 0 {
			s.t.Fatalf("left behind: %q", left)
		}
	}
}

// rewording changes the prompt, which is one line.
func rewording(base Revision, from, to string) Change {
	patch := fmt.Sprintf("--- a/%[1]s\n+++ b/%[1]s\n@@ -1 +1 @@\n-%s\n+%s\n", promptPath, from, to)
	return Change{Base: base, Target: "dba", Patch: patch}
}

// approved previews a change, and returns its publication.
func approved(ctx context.Context, l *Library, change Change) (Publication, error) {
	preview, err := l.Preview(ctx, change)
	if err != nil {
		return Publication{}, err
	}
	return Publication{Change: change, Tree: preview.After.Tree, Subject: "Reword", Guard: func(*Preview) error { return nil }}, nil
}

// reword publishes a new prompt on top of main.
func reword(t *testing.T, l *Library, to string) Revision {
	t.Helper()
	view := current(t, l)
	p, err := approved(t.Context(), l, rewording(view.Revision, prompt(t, view), to))
	succeed(t, err)
	revision, err := l.Publish(t.Context(), p)
	succeed(t, err)
	return revision
}

func current(t testing.TB, l *Library) *View {
	t.Helper()
	view, err := l.Current(t.Context(), skills.Local)
	succeed(t, err)
	return view
}

func prompt(t *testing.T, view *View) string {
	t.Helper()
	data, err := fs.ReadFile(view.FS, promptPath)
	succeed(t, err)
	return strings.TrimSpace(string(data))
}

func wantServed(t *testing.T, l *Library, want Revision) {
	t.Helper()
	if got := current(t, l).Revision; got != want {
		t.Fatalf("revision %q is served, want %q", got, want)
	}
}
