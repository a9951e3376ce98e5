package gitops

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"amux/gitops/refusal"
	"amux/skills"
	"amux/testdata/standin/trap"
)

// rawTree stores entries as they are, as mode, name and id, which no git of today would.
func (s testHome) rawTree(entries ...[3]string) string {
	var raw []byte
	for _, entry := range entries {
		raw, _ = hex.AppendDecode(fmt.Appendf(raw, "%s %s\x00", entry[0], entry[1]), []byte(entry[2]))
	}
	return s.id(string(raw), "hash-object", "-w", "-t", "tree", "--literally", "--stdin")
}

// regraft commits main with more in the expert's folder, and modes of its own.
func (s testHome) regraft(fileMode, folderMode string, more ...[3]string) {
	at := func(path string) string { return s.id("", "rev-parse", "main:"+path) }
	dba := s.rawTree(append(more, [3]string{fileMode, "profile.yaml", at("profiles/dba/profile.yaml")},
		[3]string{fileMode, "prompt.md", at(promptPath)})...)
	root := s.rawTree(
		[3]string{fileMode, "pack.yaml", at("pack.yaml")},
		[3]string{folderMode, "profiles", s.rawTree([3]string{folderMode, "dba", dba})},
		[3]string{folderMode, "skills", at("skills")},
	)
	s.git("", "update-ref", mainRef, s.id("", "commit-tree", "-m", "Odd", "-p", "main", root))
}

func TestRepositoriesMadeByHand(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T, testHome){
		"packed refs":       func(_ *testing.T, s testHome) { s.git("", "gc", "-q") },
		"HEAD elsewhere":    func(_ *testing.T, s testHome) { s.git("", "symbolic-ref", "HEAD", "refs/heads/master") },
		"a tag named main":  func(_ *testing.T, s testHome) { s.git("", "tag", "-a", "-m", "Old", "refs/heads/main", "main") },
		"odd modes":         func(_ *testing.T, s testHome) { s.regraft("100664", "040000") },
		"an empty folder":   func(_ *testing.T, s testHome) { s.regraft("100644", "40000", [3]string{"40000", "empty", s.rawTree()}) },
		"files at the root": func(_ *testing.T, s testHome) { s.commit(packWith("README.md", "Ours.\n", "docs/a.md", "A.\n")) },
		"no pack folder":    func(t *testing.T, s testHome) { succeed(t, os.Remove(filepath.Join(s.repository, "objects", "pack"))) },
		"a symbolic link": func(t *testing.T, s testHome) {
			elsewhere := filepath.Join(t.TempDir(), "experts.git")
			succeed(t, os.Rename(s.repository, elsewhere))
			succeed(t, os.Symlink(elsewhere, s.repository))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := handMadeTestHome(t, packWith())
			prepare(t, s)
			l := s.open(t)
			reword(t, l, "second")

			clone := t.TempDir()
			_, err := plainGit(clone, "", "clone", "-q", s.repository, ".")
			succeed(t, err)
			if data, _ := os.ReadFile(filepath.Join(clone, promptPath)); string(data) != "second\n" {
				t.Errorf("a clone has the prompt %q", data)
			}
			_, err = plainGit(clone, "", "push", "origin", "HEAD:refs/heads/other")
			wantError(t, err, "hidden ref")
		})
	}
}

func TestRepositoryWithoutMainServesNothingUntilRestored(t *testing.T) {
	t.Parallel()
	s := handMadeTestHome(t, packWith())
	master := s.head()
	s.git("", "branch", "-m", "main", "master")
	l := s.open(t)
	wantServed(t, l, "")
	wantRefusal(t, l.Valid(t.Context()), refusal.LibraryInvalid)
	revision, err := l.Restore(t.Context(), master, anyRestore)
	succeed(t, err)
	wantServed(t, l, revision)
}

func TestWhatNoPackMayHoldIsNotServed(t *testing.T) {
	t.Parallel()
	s := handMadeTestHome(t, packWith())
	l, good := s.open(t), s.head()
	blob := s.id("../../../config.yaml", "hash-object", "-w", "--stdin")
	for _, entry := range [][3]string{
		{"120000", "link", blob}, {"160000", "module", string(good)}, {"100644", "..", blob}, {"100644", ".git", blob},
		{"100644", "prompt.md", blob}, {"40000", "no-folder", blob},
	} {
		s.git("", "update-ref", mainRef, string(good))
		s.regraft("100644", "40000", entry)
		wantServed(t, l, good)
	}
}

func TestUnusableRepositoryIsExplained(t *testing.T) {
	t.Parallel()
	for want, prepare := range map[string]func(testHome){
		"amux admin recover": func(s testHome) { succeed(t, os.MkdirAll(s.repository, 0o700)) },
		"needs SHA-1":        func(s testHome) { s.init("--object-format=sha256") },
	} {
		s := emptyTestHome(t)
		prepare(s)
		_, err := Open(t.Context(), s.home, zerolog.Nop())
		wantError(t, err, want)
	}
}

func TestMissingOrOldGitIsExplained(t *testing.T) {
	s := emptyTestHome(t)
	for want, path := range map[string]string{
		"git is not on PATH; install git 2.36": t.TempDir(),
		"too old; install git 2.36":            trap.Path(t, "echo git version 2.35.9; exit"),
		"no developer tools); install git":     trap.Path(t, "echo no developer tools >&2; exit 1"),
	} {
		t.Setenv("PATH", path)
		_, err := Open(t.Context(), s.home, zerolog.Nop())
		wantError(t, err, want)
	}
}

func TestFirstStartsAtOnceMakeOneBaseline(t *testing.T) {
	t.Parallel()
	s := emptyTestHome(t)
	var starts errgroup.Group
	for range 4 {
		starts.Go(func() error {
			l, err := Open(t.Context(), s.home, zerolog.Nop())
			if err != nil {
				return err
			}
			defer l.Close()
			_, err = l.Current(t.Context(), skills.Builtin)
			return err
		})
	}
	succeed(t, starts.Wait())
	if log := s.id("", "log", "--format=%(trailers)", "main"); log != "Amux-Operation: baseline" {
		t.Errorf("the history is %q", log)
	}
	s.wantTidy()
}
