package patch_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/gitops/internal/patch"
	"amux/gitops/refusal"
	"amux/skills"
)

const (
	bigFile = "skills/big/lines.txt"
	line    = "la\n"
)

// The worst files, each built to a size, with hunks of about half that size.
var worst = []struct {
	name    string
	refused bool
	build   func(size int) (file, hunks string)
}{
	{"one hunk", false, func(n int) (string, string) { return repeated(n), "@@ -9 +9 @@\n+x\n" + prefixed(" ", n) }},
	{"one hunk, wrong number", false, func(n int) (string, string) {
		return repeated(n) + "end\n", "@@ -9 +9 @@\n" + prefixed(" ", n) + "-end\n"
	}},
	{"one long removal", false, func(n int) (string, string) { return repeated(n), "@@ -9 +9 @@\n" + prefixed("-", n) + " " + line }},
	{"many hunks", false, func(n int) (string, string) { return landmarks(n, 0) }},
	{"many hunks, wrong numbers", false, func(n int) (string, string) { return landmarks(n, 7) }},
	{"scattered changes", false, scattered},
	{"no match", true, func(n int) (string, string) { return repeated(n), "@@\n" + prefixed(" ", n) + "-end\n" }},
	{"many matches", true, func(n int) (string, string) { return repeated(n), "@@\n+x\n" + prefixed(" ", n) }},
}

func repeated(size int) string { return strings.Repeat(line, size/len(line)) }

func prefixed(op string, size int) string { return strings.Repeat(op+line, size/2/len(op+line)) }

// landmarks returns hunks that each remove one unique line from among repeated ones.
func landmarks(size, offset int) (file, hunks string) {
	n := size >> 11
	run := size/n/len(line) - 2
	var f, h strings.Builder
	for i := range n {
		fmt.Fprintf(&f, "%04d\n%s", i, strings.Repeat(line, run))
		fmt.Fprintf(&h, "@@ -%d,241 +1,240 @@\n-%04d\n%s", i*(run+1)+1+offset, i, strings.Repeat(" "+line, 240))
	}
	return f.String(), h.String()
}

// scattered changes a file of two kinds of line all over, which leaves a diff
// nothing to hold on to.
func scattered(size int) (file, hunks string) {
	random := rand.New(rand.NewPCG(1, 2))
	var f, h strings.Builder
	h.WriteString("@@ -1 +1 @@\n")
	for f.Len() < size {
		pair := []string{"la\n", "di\n", "la\n"}[random.IntN(2):]
		f.WriteString(pair[0])
		if h.Len() >= size/2 {
			continue
		}
		if random.IntN(8) == 0 {
			h.WriteString("-" + pair[0] + "+" + pair[1])
		} else {
			h.WriteString(" " + pair[0])
		}
	}
	return f.String(), h.String()
}

// runWorst times what prepare returns, up to the limits. Time is linear if
// MB/s is the same at each size.
func runWorst(b *testing.B, prepare func(b *testing.B, file, text string) func() error) {
	for _, c := range worst {
		for _, mib := range []int{2, 4, 8} {
			b.Run(fmt.Sprintf("%s/%dMiB", c.name, mib), func(b *testing.B) {
				file, hunks := c.build(mib<<20 - 256)
				run := prepare(b, file, "--- a/"+bigFile+"\n+++ b/"+bigFile+"\n"+hunks)
				b.SetBytes(int64(len(file) + len(hunks)))
				b.ReportAllocs()
				for b.Loop() {
					if err := run(); c.refused && !refusal.Is(err, refusal.BadPatch) || !c.refused && err != nil {
						b.Fatalf("got %v", err)
					}
				}
			})
		}
	}
}

func BenchmarkRepeatedLines(b *testing.B) {
	runWorst(b, func(_ *testing.B, file, text string) func() error {
		return func() error {
			p, err := patch.Parse(text)
			if err == nil {
				_, err = p.Apply(func(string) (*patch.File, error) { return &patch.File{Data: []byte(file)}, nil })
			}
			return err
		}
	})
}

// BenchmarkPreviewOfRepeatedLines adds all that git does, and the warnings.
func BenchmarkPreviewOfRepeatedLines(b *testing.B) {
	runWorst(b, func(b *testing.B, file, text string) func() error {
		library, base := libraryWith(b, file)
		return func() error {
			_, err := library.Preview(b.Context(), gitops.Change{Base: base, Patch: text})
			return err
		}
	})
}

func libraryWith(b *testing.B, file string) (*gitops.Library, gitops.Revision) {
	home := b.TempDir()
	repository := filepath.Join(home, "managed-agent-packs", "local", "origin.git")
	stream := "commit refs/heads/main\ncommitter t <t@example.com> 0 +0000\ndata 0\n"
	for path, data := range map[string]string{"pack.yaml": "format: 1\n",
		"skills/big/SKILL.md": "---\nname: big\ndescription: Big.\n---\n", bigFile: file} {
		stream += fmt.Sprintf("M 100644 inline %s\ndata %d\n%s\n", path, len(data), data)
	}
	for _, args := range [][]string{{"init", "--bare", "-b", "main", repository}, {"-C", repository, "fast-import"}} {
		git := exec.CommandContext(b.Context(), "git", args...)
		git.Stdin = strings.NewReader(stream)
		if out, err := git.CombinedOutput(); err != nil {
			b.Fatalf("git %v: %v: %s", args, err, out)
		}
	}
	library, err := gitops.Open(b.Context(), home, zerolog.Nop())
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = library.Close() })
	view, err := library.Current(b.Context(), skills.Local)
	if err != nil {
		b.Fatal(err)
	}
	return library, view.Revision
}
