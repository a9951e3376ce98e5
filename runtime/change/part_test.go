package change

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// putting is the Writer that gives local/dba exactly these files.
func putting(files skills.Files) Writer {
	return func(_ context.Context, base Base) (Edit, error) {
		return Edit{Operation: turn.Edit, Target: skills.Name("dba").Local(),
			Change: gitops.Change{Base: base.Revision, Target: "dba", Put: files}}, nil
	}
}

// randomVersions returns two versions of an expert, whose files repeat lines, hold lines that look
// like a diff's, end their lines in every way, change their modes, and come and go.
func randomVersions(r *rand.Rand) (before, after skills.Files) {
	before, after = skills.Template("dba"), skills.Template("dba")
	lines := []string{"same", "same", "", "@@ -1 +1 @@", "diff --git a/x b/x", "-- a/x", "++ b/x", "rename to x", "规则"}
	for _, name := range []string{"a.md", "a b, c.md", "规则.md", "d/e.md"} {
		end := []string{"\n", "\n", "\r\n"}[r.IntN(3)]
		var was, now string
		for n := range []int{0, 3, 60, 60}[r.IntN(4)] {
			line := lines[r.IntN(len(lines))] + end
			switch was += line; r.IntN(30) {
			case 0:
			case 1:
				now += fmt.Sprint("new ", n, end)
			case 2:
				now += line + strings.Repeat(lines[r.IntN(len(lines))]+end, 1+r.IntN(5))
			default:
				now += line
			}
		}
		for i, text := range []string{was, now} {
			if r.IntN(4) == 0 {
				text = strings.TrimSuffix(text, end)
			}
			if r.IntN(6) > 0 {
				[]skills.Files{before, after}[i]["profiles/dba/"+name] = skills.File{Data: []byte(text), Executable: r.IntN(5) == 0}
			}
		}
	}
	after["profiles/dba/prompt.md"] = skills.File{Data: fmt.Appendln(nil, r.Int())}
	return before, after
}

var newStart = regexp.MustCompile(`^(@@ -\S+ \+)(\d+)`)

// subsetOf cuts the hunks that are not kept out of a diff's text, as git add -p does.
func subsetOf(diff string, kept map[int]bool) (patch string, hunks int) {
	for _, file := range strings.Split("\n"+strings.TrimSuffix(diff, "\n"), "\ndiff --git ")[1:] {
		pieces := strings.Split(file, "\n@@ ")
		head, shift := "diff --git "+pieces[0]+"\n", 0
		if len(pieces) == 1 {
			if hunks++; kept[hunks] {
				patch += head
			}
		}
		for _, hunk := range pieces[1:] {
			if hunks++; !kept[hunks] {
				shift += strings.Count(hunk, "\n+") - strings.Count(hunk, "\n-")
				continue
			}
			m := newStart.FindStringSubmatch("@@ " + hunk)
			patch += fmt.Sprint(head, m[1], must(strconv.Atoi(m[2]))-shift, ("@@ " + hunk)[len(m[0]):], "\n")
			head = ""
		}
	}
	return patch, hunks
}

func TestAnySubsetOfHunksGivesWhatGitGives(t *testing.T) {
	home, ctx, r := t.TempDir(), t.Context(), rand.New(rand.NewPCG(1, 2))
	p, caller := openIn(t, home), owner(ctx)
	git := func(stdin string, args ...string) string {
		command := exec.Command("git", args...)
		command.Stdin, command.Dir = strings.NewReader(stdin), home
		command.Env = []string{"GIT_DIR=" + filepath.Join(home, "managed-agent-packs", "local", "origin.git"),
			"GIT_INDEX_FILE=" + filepath.Join(home, "index")}
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("git %s: %v: %s\n%s", args, err, out, stdin)
		}
		return strings.TrimSpace(string(out))
	}
	for round := range 6 {
		before, after := randomVersions(r)
		must(p.Offer(ctx, p.AtTerminal(caller, agree), putting(before)))
		write := putting(after)
		if round%2 == 0 {
			write = Apply(skills.Name("dba").Local(), must(p.Library.Differ().Files(ctx, before, after)))
		}
		whole := must(p.ProposeNow(ctx, caller, write))
		count := len(whole.Preview.Hunks())
		for range 3 {
			kept := map[int]bool{1 + r.IntN(count): true}
			for range r.IntN(count) {
				kept[1+r.IntN(count)] = true
			}
			patch, hunks := subsetOf(whole.Preview.Diff, kept)
			git("", "read-tree", "main")
			git(patch, "apply", "--cached", "--whitespace=nowarn")
			part, err := p.ProposeNow(ctx, caller, must(p.Part(ctx, whole, func(h gitops.Hunk) bool { return kept[h.Number] })))
			if err != nil || hunks != count || string(part.Preview.Tree) != git("", "write-tree") {
				t.Fatalf("round %d: hunks %v of %d (git has %d) do not give git's tree: %v\n%s",
					round, kept, count, hunks, err, whole.Preview.Diff)
			}
		}
	}
}

func TestChooseHunks(t *testing.T) {
	var hunks []gitops.Hunk
	for i, path := range []string{"profiles/a/prompt.md", "profiles/a/prompt.md", "profiles/b/prompt.md", "skills/s/1, 2.md", "skills/s/SKILL.md"} {
		hunks = append(hunks, gitops.Hunk{Number: i + 1, Path: path})
	}
	for list, want := range map[string][]int{
		"2,4": {2, 4}, "4 2, 2": {2, 4}, "２，４、1": {1, 2, 4}, "2-4": {2, 3, 4}, "profiles/a/prompt.md, 5": {1, 2, 5},
		"skills/s/": {4, 5}, "skills/s/1, 2.md": {4}, "SKILL.md 1": {1, 5}, "`b/prompt.md`": {3},
		"prompt.md": nil, "0": nil, "6": nil, "1,6": nil, "3-2": nil, "1-99999999999999999999": nil, ",": nil, "/": nil, "skills/": {4, 5},
	} {
		chosen, err := ChooseHunks(hunks, list)
		if got := slices.Sorted(maps.Keys(chosen)); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q chooses %v, %v; want %v", list, got, err, want)
		}
	}
}
