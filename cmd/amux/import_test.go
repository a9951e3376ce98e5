package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"amux/skills"
)

// writeSkills makes a folder of n Skills, each of four files and about 20 KB.
func writeSkills(tb testing.TB, n int) string {
	tb.Helper()
	words := strings.Fields("the a of to and when each file change review index query lock key token value check before after user table must should never")
	random := rand.New(rand.NewPCG(1, 2))
	prose := func(head string, lines int) skills.File {
		text := []byte(head)
		for line := range lines {
			text = append(text, []string{"\n## ", "\n", "", "- ", "- `code` ", "- **bold** "}[line%6]...)
			for range 12 {
				text = append(append(text, words[random.IntN(len(words))]...), ' ')
			}
			text = fmt.Appendln(text, random.IntN(1000))
		}
		return skills.File{Data: text}
	}
	files := skills.Files{}
	for i := range n {
		name := fmt.Sprint("skill-", i)
		files[name+"/SKILL.md"] = prose("---\nname: "+name+"\ndescription: Does one thing well.\n---\nSee [the guide](references/guide.md).\n", 100)
		files[name+"/references/guide.md"] = prose("", 100)
		files[name+"/references/examples.md"] = prose("", 50)
		files[name+"/scripts/run.sh"] = prose("#!/bin/sh\n", 20)
	}
	dir := tb.TempDir()
	if err := files.Write(dir); err != nil {
		tb.Fatal(err)
	}
	return dir
}

// inOwnHome returns a command that sees none of the user's settings.
func inOwnHome(home string, program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
	return command
}

func TestImportAsksAtATerminal(t *testing.T) {
	home, source := t.TempDir(), writeSkills(t, 2)
	for _, step := range []struct{ answer, want string }{{"\n", "nothing was imported"}, {"Yes\n", "Imported 2 Skills"}} {
		command := inOwnHome(home, "amux", "import", source)
		screen, err := pty.Start(command)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(screen, step.answer)
		shown, _ := io.ReadAll(screen) // it ends with an error when amux does
		if err := command.Wait(); (err == nil) != (step.answer != "\n") {
			t.Errorf("after %q: %v\n%s", step.answer, err, shown)
		}
		_ = screen.Close()
		rest := string(shown)
		for _, want := range []string{"Reading", "Checking", "Skills (2): skill-0 skill-1", "Import 2 Skills? [y/N]", step.want} {
			var found bool
			if _, rest, found = strings.Cut(rest, want); !found {
				t.Fatalf("%q is missing, or out of order, in %q", want, shown)
			}
		}
	}
}

// BenchmarkImport times amux import of 1,000 Skills into a new home, beside git
// add and git commit of the same files into a new repository.
func BenchmarkImport(b *testing.B) {
	source := writeSkills(b, 1000)
	timed := func(command *exec.Cmd) time.Duration {
		start := time.Now()
		if out, err := command.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		return time.Since(start)
	}
	var amux, git time.Duration
	for b.Loop() {
		home := b.TempDir()
		plain := func(args ...string) *exec.Cmd {
			return inOwnHome(home, "git", append([]string{"--git-dir", filepath.Join(home, "plain.git"), "--work-tree", source,
				"-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...)...)
		}
		timed(plain("init", "-q"))
		git += timed(plain("add", "-A")) + timed(plain("commit", "-qm", "Add the Skills"))
		amux += timed(inOwnHome(home, "amux", "import", source, "--yes"))
	}
	b.ReportMetric(float64(amux.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(float64(git.Nanoseconds())/float64(b.N), "git-ns/op")
	b.ReportMetric(float64(amux)/float64(git), "times-git")
}
