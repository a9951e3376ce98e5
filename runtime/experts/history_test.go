package experts

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// BenchmarkHistory reads one expert's history in a library of 100 experts and
// 10,000 commits, in turns with the one git log that finds its revisions.
func BenchmarkHistory(b *testing.B) {
	home := b.TempDir()
	library := must(gitops.Open(b.Context(), home, zerolog.Nop()))
	defer library.Close()
	c, repository := &Catalog{Library: library}, filepath.Join(home, "managed-agent-packs", "local", "origin.git")
	var stream strings.Builder
	data := func(text string) { fmt.Fprintf(&stream, "data %d\n%s\n", len(text), text) }
	for n := range 10_000 {
		name := fmt.Sprint("e", n%100)
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter amux <amux@localhost> %d +0000\n", 1_800_000_000+n)
		data(fmt.Sprintf("local/%s: edit prompt.md\n\nAmux-Operation: edit\nAmux-Expert: local/%[1]s\nAmux-Approved-By: "+
			"terminal:test\nAmux-Receipt: %016x\n", name, n))
		if n == 0 {
			stream.WriteString("from refs/heads/main^0\n")
		}
		fmt.Fprintf(&stream, "M 644 inline profiles/%s/profile.yaml\n", name)
		data("description: d\n")
		fmt.Fprintf(&stream, "M 644 inline profiles/%s/prompt.md\n", name)
		data(fmt.Sprintln("Revision", n))
	}
	git := func(stdin string, args ...string) {
		command := exec.Command("git", append([]string{"--git-dir", repository}, args...)...)
		command.Stdin = strings.NewReader(stdin)
		must(command.Output())
	}
	git(stream.String(), "fast-import", "--quiet")

	var ours, theirs time.Duration
	for b.Loop() {
		began := time.Now()
		if history := must(c.History(b.Context(), turn.Caller{}, Item{Expert: skills.Name("e7").Local()})); history.Total != 100 {
			b.Fatalf("%d revisions, want 100", history.Total)
		}
		between := time.Now()
		git("", "log", "--first-parent", "main", "--", "profiles/e7")
		ours, theirs = ours+between.Sub(began), theirs+time.Since(between)
	}
	b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
	b.ReportMetric(float64(ours)/float64(theirs), "×git-log")
}
