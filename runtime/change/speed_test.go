package change

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"amux/gitops/source"
	"amux/runtime/experts"
	"amux/skills"
)

// largeLibrary returns a fast-import stream of experts with 4 files and 18 KB each, and then of an edit of the first.
func largeLibrary(experts int) string {
	var stream strings.Builder
	commit := func(operation string) {
		message := "local/e0\n\nAmux-Operation: " + operation + "\nAmux-Expert: local/e0\n"
		fmt.Fprintf(&stream,
			"commit refs/heads/main\ncommitter amux <amux@localhost> 1800000000 +0000\ndata %d\n%s", len(message), message)
	}
	add := func(path, head string, rules int) {
		data := []byte(head)
		for n := range rules {
			data = fmt.Appendf(data, "Rule %x.\n", sha256.Sum256(fmt.Append(nil, path, n)))
		}
		fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s\n", path, len(data), data)
	}
	commit("create")
	stream.WriteString("from refs/heads/main^0\n")
	for n := range experts {
		name := fmt.Sprint("e", n)
		add("profiles/"+name+"/profile.yaml", "description: An expert.\nskills: ["+name+"]\n", 0)
		add("profiles/"+name+"/prompt.md", "", 80)
		add("skills/"+name+"/SKILL.md", "---\nname: "+name+"\ndescription: Helps.\n---\n", 80)
		add("skills/"+name+"/references/rules.md", "", 80)
	}
	commit("edit")
	add("profiles/e0/prompt.md", "Find the needle, or Ärger.\n", 80)
	return stream.String()
}

// BenchmarkCommands times the commands in a running amux. A search takes turns with git grep,
// and a rename or a retirement is timed up to its preview.
func BenchmarkCommands(b *testing.B) {
	for _, size := range []int{100, 10000} {
		b.Run(fmt.Sprint("experts=", size), func(b *testing.B) {
			home, ctx := b.TempDir(), b.Context()
			p, owner, expert := openIn(b, home), owner(ctx), skills.Name("e0").Local()
			catalog := experts.Catalog{Library: p.Library, Origins: p.Origins}
			git := func(stdin string, args ...string) {
				command := exec.Command("git", append([]string{"--git-dir", filepath.Join(home,
					"managed-agent-packs", "local", "origin.git")}, args...)...)
				command.Stdin, command.Env = strings.NewReader(stdin), []string{"LC_ALL=C.UTF-8"}
				must(command.Output())
			}
			git(largeLibrary(size), "fast-import", "--quiet")
			run := func(name string, work func()) {
				b.Run(name, func(b *testing.B) {
					work() // reads what the process then keeps
					for b.Loop() {
						work()
					}
				})
			}
			preview := func(write Writer) func() {
				return func() { must(p.ProposeNow(ctx, owner, write)) }
			}
			run("show", func() { must(must(catalog.Show(ctx, owner, experts.Item{Expert: expert}, "", "")).Files[1].Read()) })
			run("show-earlier", func() { must(must(catalog.Show(ctx, owner, experts.Item{Expert: expert}, "1", "")).Files[1].Read()) })
			run("diff", func() { must(catalog.Diff(ctx, owner, experts.Item{Expert: expert}, "", "")) })
			run("rename", preview(Rename(expert, skills.Name("renamed").Local())))
			run("retire", preview(Retire(expert)))
			for _, text := range []string{"THE NEEDLE", "äRGER"} {
				b.Run("search="+text, func(b *testing.B) {
					var ours, theirs time.Duration
					for b.Loop() {
						began := time.Now()
						if found := must(catalog.Search(ctx, owner, text)).Found; len(found) != 1 {
							b.Fatalf("%d matches, want 1", len(found))
						}
						between := time.Now()
						git("", "grep", "-I", "-n", "-i", "-F", "-e", strings.Replace(text, "ä", "Ä", 1), "main")
						ours, theirs = ours+between.Sub(began), theirs+time.Since(between)
					}
					b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
					b.ReportMetric(float64(ours)/float64(theirs), "×git-grep")
				})
			}
		})
	}
}

// BenchmarkSeveralExperts previews a new line for 20 experts, in turns with the same for one.
func BenchmarkSeveralExperts(b *testing.B) {
	home, ctx := b.TempDir(), b.Context()
	p, owner := openIn(b, home), owner(ctx)
	fill := exec.Command("git", "--git-dir", filepath.Join(home, "managed-agent-packs", "local", "origin.git"), "fast-import", "--quiet")
	fill.Stdin, fill.Env = strings.NewReader(largeLibrary(100)), []string{}
	must(fill.Output())
	base := must(p.Base(ctx))
	preview := func(count int) func() time.Duration {
		before, after := skills.Files{}, skills.Files{}
		var refs []skills.Ref
		for n := range count {
			path := fmt.Sprintf("profiles/e%d/prompt.md", n)
			text := string(must(fs.ReadFile(base.FS, path)))
			before[path], after[path] = skills.File{Data: []byte(text)}, skills.File{Data: []byte(text + "Be brief.\n")}
			refs = append(refs, skills.Name(fmt.Sprint("e", n)).Local())
		}
		write := Patch{Action: experts.Update, Target: refs[0], Also: must(experts.NewAlso(experts.Update, refs[0], refs)),
			Patch: must(p.Library.Differ().Files(ctx, before, after))}.By(experts.Reader{})
		return func() time.Duration {
			began := time.Now()
			if files := must(p.ProposeNow(ctx, owner, write)).Preview.Stat.Files; files != count {
				b.Fatalf("%d files, want %d", files, count)
			}
			return time.Since(began)
		}
	}
	one, twenty := preview(1), preview(1+experts.MaxAlso)
	twenty() // reads what the process then keeps
	var ofOne, ofTwenty time.Duration
	for b.Loop() {
		ofOne, ofTwenty = ofOne+one(), ofTwenty+twenty()
	}
	b.ReportMetric(float64(ofTwenty)/float64(b.N), "ns/op")
	b.ReportMetric(float64(ofTwenty)/float64(ofOne), "×one")
}

// BenchmarkUpstream lists 1,000 imported experts and their Skills, after 10,000 commits. Each round of "first"
// reads the whole history, as a command does, and a running amux after a merge.
func BenchmarkUpstream(b *testing.B) {
	home, kit, ctx := b.TempDir(), b.TempDir(), b.Context()
	p, files := openIn(b, home), skills.Files{}
	for n := range 1000 {
		head := fmt.Sprintf("---\nname: e%d\ndescription: Helps.\n", n)
		files[fmt.Sprintf("agents/e%d.md", n)] = skills.File{Data: fmt.Appendf(nil, "%sskills: [e%d]\n---\nHelp.\n", head, n)}
		files[fmt.Sprintf("skills/e%d/SKILL.md", n)] = skills.File{Data: []byte(head + "---\n")}
	}
	if err := files.Write(kit); err != nil {
		b.Fatal(err)
	}
	request := Import{Request: source.Request{From: must(source.Parse(kit))}}
	must(p.Import(ctx, owner(ctx), request, func(Imported) (bool, error) { return true, nil }))
	var stream strings.Builder
	for n := range 10_000 {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter amux <amux@localhost> %d +0000\ndata 5\nEdit\n", 4_000_000_000+n)
		if n == 0 {
			stream.WriteString("from refs/heads/main^0\n")
		}
		fmt.Fprintf(&stream, "M 644 inline profiles/e%d/prompt.md\ndata 6\n%05d\n\n", n%1000, n)
	}
	edits := exec.Command("git", "--git-dir", filepath.Join(home, "managed-agent-packs", "local", "origin.git"), "fast-import", "--quiet")
	edits.Stdin = strings.NewReader(stream.String())
	must(edits.Output())
	for _, name := range []string{"first", "later"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if name == "first" {
					p.Origins = experts.NewOrigins(p.Library)
				}
				if rows := must(p.Upstream(ctx, owner(ctx), false)); len(rows) != 2000 || !rows[0].Edited || rows[0].Error != "" {
					b.Fatalf("%d rows, the first %+v", len(rows), rows[0])
				}
			}
		})
	}
}
