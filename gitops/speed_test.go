package gitops

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rs/zerolog"

	"amux/skills"
)

// largePack has experts of 8 files and 40 KB each.
func largePack(experts int) skills.Files {
	files := skills.EmptyPack()
	add := func(path, head string, rules int) {
		data := []byte(head)
		for n := range rules {
			data = fmt.Appendf(data, "Rule %x.\n", sha256.Sum256(fmt.Append(nil, path, n)))
		}
		files[path] = skills.File{Data: data}
	}
	for n := range experts {
		name := fmt.Sprint("e", n)
		add("profiles/"+name+"/profile.yaml", "description: An expert.\nskills: ["+name+"]\n", 0)
		add("profiles/"+name+"/prompt.md", "", 80)
		add("skills/"+name+"/SKILL.md", "---\nname: "+name+"\ndescription: Helps.\n---\n", 80)
		for n := range 5 {
			add(fmt.Sprintf("skills/%s/references/%d.md", name, n), "", 80)
		}
	}
	return files
}

// An editor appends a line to three files in two Units.
type editor struct {
	files  map[string]string
	rounds int
}

func newEditor(pack skills.Files) *editor {
	e := &editor{files: map[string]string{}}
	for _, path := range []string{"profiles/e5/prompt.md", "skills/e5/SKILL.md", "skills/e5/references/0.md"} {
		e.files[path] = string(pack[path].Data)
	}
	return e
}

// patch returns a new patch. If it is to be published, the next one builds on it.
func (e *editor) patch(published bool) string {
	e.rounds++
	var patch strings.Builder
	for path, text := range e.files {
		lines, added := strings.SplitAfter(text, "\n"), fmt.Sprintf("Round %d.\n", e.rounds)
		last := len(lines) - 1
		fmt.Fprintf(&patch, "--- a/%[1]s\n+++ b/%[1]s\n@@ -%[2]d +%[2]d,2 @@\n %s+%s", path, last, lines[last-1], added)
		if published {
			e.files[path] += added
		}
	}
	return patch.String()
}

// plainRecipe makes a change in a full worktree, with nothing but git's calls.
func (s testHome) plainRecipe(patch string, publish bool) {
	work := filepath.Join(s.home, "work")
	run := func(stdin string, args ...string) string {
		out, err := plainGit(work, stdin, args...)
		succeed(s.t, err)
		return strings.TrimSpace(out)
	}
	s.git("", "worktree", "add", "-q", "--detach", work, "main")
	run(patch, "apply", "--check")
	run(patch, "apply", "--index")
	if tree := run("", "write-tree"); publish {
		run("", "update-ref", mainRef, run("", "commit-tree", "-m", "Edit", "-p", "HEAD", tree), "HEAD")
	} else {
		run("", "diff-tree", "-p", "HEAD", tree)
	}
	s.git("", "worktree", "remove", "--force", work)
}

// BenchmarkLibrary sets amux beside the plain recipe, whose start is one checkout.
func BenchmarkLibrary(b *testing.B) {
	for _, experts := range []int{10, 100, 1000, 10000} {
		b.Run(fmt.Sprint("experts=", experts), func(b *testing.B) {
			pack := largePack(experts)
			s, e := newTestHome(b, pack), newEditor(pack)
			succeed(b, s.open(b).Close())
			run := func(name string, work func(*testing.B, testHome)) {
				b.Run(name, func(b *testing.B) { work(b, testHome{b, s.home, s.repository}) })
			}
			run("start/first", func(b *testing.B, s testHome) { benchmarkStart(b, s, true) })
			run("start/amux", func(b *testing.B, s testHome) { benchmarkStart(b, s, false) })
			run("start/plain", benchmarkCheckout)
			run("preview/amux", func(b *testing.B, s testHome) {
				l, base := s.open(b), s.head()
				defer reportCPU(b, cpuTime(b))
				for b.Loop() {
					_, err := l.Preview(b.Context(), Change{Base: base, Target: "e5", Patch: e.patch(false)})
					succeed(b, err)
				}
			})
			run("preview/plain", func(b *testing.B, s testHome) {
				defer reportCPU(b, cpuTime(b))
				for b.Loop() {
					s.plainRecipe(e.patch(false), false)
				}
			})
			run("publish/amux", func(b *testing.B, s testHome) { benchmarkPublish(b, s, e) })
			run("publish/plain", func(b *testing.B, s testHome) {
				for b.Loop() {
					s.plainRecipe(e.patch(true), true)
				}
			})
		})
	}
}

func benchmarkStart(b *testing.B, s testHome, first bool) {
	defer reportCPU(b, cpuTime(b))
	for b.Loop() {
		if first {
			succeed(b, os.Remove(filepath.Join(filepath.Dir(s.repository), indexFile)))
		}
		l, err := Open(b.Context(), s.home, zerolog.Nop())
		succeed(b, err)
		succeed(b, l.Close())
	}
}

func benchmarkCheckout(b *testing.B, s testHome) {
	work := filepath.Join(s.home, "work")
	for b.Loop() {
		s.git("", "worktree", "add", "-q", "--detach", work, "main")
		b.StopTimer()
		s.git("", "worktree", "remove", "--force", work)
		b.StartTimer()
	}
}

// benchmarkPublish includes the repacks that fall due.
func benchmarkPublish(b *testing.B, s testHome, e *editor) {
	l := s.open(b)
	for b.Loop() {
		b.StopTimer()
		p, err := approved(b.Context(), l, Change{Base: s.head(), Target: "e5", Patch: e.patch(true)})
		succeed(b, err)
		b.StartTimer()
		_, err = l.Publish(b.Context(), p)
		succeed(b, err)
	}
}

// cpuTime counts this process and its children that have ended, in nanoseconds.
func cpuTime(b *testing.B) (total int64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		succeed(b, syscall.Getrusage(who, &usage))
		total += usage.Utime.Nano() + usage.Stime.Nano()
	}
	return total
}

// reportCPU adds a figure that says more than the clock on a busy machine.
func reportCPU(b *testing.B, since int64) {
	b.ReportMetric(float64(cpuTime(b)-since)/float64(b.N), "cpu-ns/op")
}
