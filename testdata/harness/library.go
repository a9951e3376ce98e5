package harness

import (
	"archive/tar"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver
)

func init() {
	register("seed [EDIT...]", 0, func(s *script, edits []string) {
		pack := s.readTree(filepath.Join(s.Getenv("ROOT"), "testdata", "pack"))
		s.commit(s.origin(), s.edited(pack, edits))
		s.Setenv("base", s.head())
	})
	register("patch FILE EDIT...", 2, writePatch)
	register("git ARG...", 1, func(s *script, args []string) {
		fmt.Fprint(s.Stdout(), s.git(s.origin(), "", args...))
	})
	register("head VARIABLE", 1, func(s *script, args []string) { s.Setenv(args[0], s.head()) })
	register("commits N", 1, func(s *script, args []string) {
		if n := strings.TrimSpace(s.git(s.origin(), "", "rev-list", "--count", "main")); n != args[0] {
			s.Fatalf("main has %s commits, want %s", n, args[0])
		}
	})
	register("origin save|unchanged", 1, compareOrigin)
	register("stored N TABLE", 2, awaitRows)
}

// awaitRows waits for a write to state.db that no turn waits for.
func awaitRows(s *script, args []string) {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(s.Getenv("AMUX_HOME"), "state.db")+"?mode=ro")
	s.Check(err)
	defer db.Close()
	s.eventually(args[1]+" has "+args[0]+" rows", func() bool {
		var rows string
		return db.QueryRow("SELECT count(*) FROM "+args[1]).Scan(&rows) == nil && rows == args[0]
	})
}

func originOf(home string) string {
	return filepath.Join(home, "managed-agent-packs", "local", "origin.git")
}

func (s *script) origin() string { return originOf(s.Getenv("AMUX_HOME")) }

func (s *script) head() string { return strings.TrimSpace(s.git(s.origin(), "", "rev-parse", "main")) }

// git runs git on repo, deaf to the script's environment, and returns its stdout.
func (s *script) git(repo, stdin string, args ...string) string {
	var stderr strings.Builder
	cmd := exec.Command("git", append([]string{"--git-dir=" + repo, "-c", "core.quotePath=false"}, args...)...)
	cmd.Env = []string{"LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	cmd.Dir, cmd.Stdin, cmd.Stderr = s.work, strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		s.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}

// commit adds one commit to main for each tree, making the repository if need be.
func (s *script) commit(repo string, trees ...tree) {
	s.commitAs(repo, "admin <admin@example.com>", "By hand", trees...)
}

func (s *script) commitAs(repo, author, message string, trees ...tree) {
	parent := "from refs/heads/main^0\n"
	if _, err := os.Stat(repo); err != nil {
		parent = ""
		s.Check(os.MkdirAll(repo, 0o700))
		s.git(repo, "", "init", "--bare", "--template=", "--initial-branch=main")
	}
	var stream strings.Builder
	for _, files := range trees {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter %s 1750000000 +0000\ndata %d\n%s\n%sdeleteall\n", author, len(message), message, parent)
		for path, f := range files {
			mode := "644"
			if f.executable {
				mode = "755"
			}
			fmt.Fprintf(&stream, "M %s inline %s\ndata %d\n%s\n", mode, path, len(f.data), f.data)
		}
		parent = ""
	}
	s.git(repo, stream.String(), "fast-import", "--quiet")
}

// published returns the files on main.
func (s *script) published() tree { return s.filesOf(s.origin()) }

func (s *script) filesOf(repo string) tree {
	files, archive := tree{}, tar.NewReader(strings.NewReader(s.git(repo, "", "archive", "main")))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		s.Check(err)
		if header.Typeflag == tar.TypeReg {
			data, err := io.ReadAll(archive)
			s.Check(err)
			files[header.Name] = file{string(data), header.Mode&0o100 != 0}
		}
	}
}

// writePatch has git itself diff main against the edits, in a repository of its own.
func writePatch(s *script, args []string) {
	repo, before := filepath.Join(s.work, ".patch.git"), s.published()
	s.commit(repo, before, s.edited(before, args[1:]))
	diff := s.git(repo, "", "diff-tree", "-p", "main~", "main")
	s.Check(os.WriteFile(s.MkAbs(args[0]), []byte(diff), 0o666))
	s.Setenv("tree", strings.TrimSpace(s.git(repo, "", "rev-parse", "main^{tree}")))
}

type savedOrigin struct{ files tree }

func compareOrigin(s *script, args []string) {
	saved := state[savedOrigin](s)
	switch args[0] {
	case "save":
		// An amux that is just starting may still be setting up a repository that was made by hand.
		s.Check(s.Exec("amux", "list"))
		saved.files = s.readTree(s.origin())
	case "unchanged":
		if now := s.readTree(s.origin()); !maps.Equal(saved.files, now) {
			s.Fatalf("origin.git is not what it was: %d files then, %d now", len(saved.files), len(now))
		}
	default:
		s.Fatalf("origin cannot %s", args[0])
	}
}
