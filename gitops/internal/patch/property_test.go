package patch

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"amux/gitops/refusal"
	"amux/skills/bom"
)

// TestMain makes the properties repeatable. -rapid.seed=0 explores.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// A repo is a scratch repository for real git.
type repo string

func newRepo(t *testing.T) repo {
	r := repo(t.TempDir())
	r.git(t, "", "init", "-q", "--bare")
	return r
}

func (r repo) git(t rapid.TB, stdin string, args ...string) string {
	var stderr strings.Builder
	cmd := exec.CommandContext(context.Background(), "git", args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = string(r), strings.NewReader(stdin), &stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %v: %v: %s", args, err, &stderr)
	}
	return string(out)
}

// diff makes the branches before and after, and returns what git diff prints.
func (r repo) diff(t rapid.TB, before, after files) string {
	var stream strings.Builder
	for branch, tree := range map[string]files{"before": before, "after": after} {
		fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter t <t@example.com> 0 +0000\ndata 0\n", branch)
		for path := range tree {
			f, _ := tree.read(path)
			fmt.Fprintf(&stream, "M %s inline %s\ndata %d\n%s\n", f.mode(), quote(path), len(f.Data), f.Data)
		}
	}
	r.git(t, stream.String(), "fast-import", "--quiet", "--force")
	return r.git(t, "", "diff", "before", "after")
}

var awkwardLine = rapid.SampledFrom([]string{
	"la", "la", "la", "di", "", "", " ", "la ", "la\r", "\r", bom.Mark + "la",
	"- item", " item", "-", "- ", "--", "-- a/s/f", "++ b/s/f",
	"```", "...", "@@ -1 +1 @@", noNewline, "diff --git a/x b/x", "Binary files a and b differ", "*** Begin Patch", "早，晚",
})

// revise returns lines with a few runs replaced.
func revise(t *rapid.T, lines []string, line *rapid.Generator[string]) []string {
	lines = slices.Clone(lines)
	for range rapid.IntRange(0, 4).Draw(t, "edits") {
		from := rapid.IntRange(0, len(lines)).Draw(t, "from")
		to := min(from+rapid.IntRange(0, 2).Draw(t, "removed"), len(lines))
		lines = slices.Replace(lines, from, to, rapid.SliceOfN(line, 0, 3).Draw(t, "added")...)
	}
	return lines
}

func drawTrees(t *rapid.T) (before, after files) {
	before, after = files{}, files{}
	// Each path has a twin, which it may be renamed to.
	for _, twins := range [][]string{{"s/f", "s/f/below"}, {"s/a b", "s/x b/y "}, {"s/早", "s/\"q\\\t"}} {
		eol := rapid.SampledFrom([]string{"\n", "\n", "\r\n"}).Draw(t, "eol")
		lines := rapid.SliceOfN(awkwardLine, 0, 30).Draw(t, "lines")
		for _, tree := range []files{before, after} {
			if path := rapid.SampledFrom([]string{twins[0], twins[0], twins[1], ""}).Draw(t, "path"); path != "" {
				tree[path] = rapid.SampledFrom([]string{"", "", execBit}).Draw(t, "mode") +
					strings.Join(lines, eol) + rapid.SampledFrom([]string{eol, ""}).Draw(t, "end")
			}
			lines = revise(t, lines, awkwardLine)
		}
	}
	return before, after
}

func TestGitsOwnDiffsRoundTrip(t *testing.T) {
	r := newRepo(t)
	rapid.Check(t, func(t *rapid.T) {
		before, after := drawTrees(t)
		text := r.diff(t, before, after)
		got, result, err := before.apply(text)
		if err != nil || !maps.Equal(got, after) {
			t.Fatalf("%q\ngives %q, %v\nwant %q", text, got, err, after)
		}
		if len(result.Repairs) > 0 {
			t.Fatalf("%q\nwas repaired: %v", text, result.Repairs)
		}
		r.git(t, "", "read-tree", "before")
		r.git(t, string(result.Exact), "apply", "--cached", "--whitespace=nowarn", "--allow-empty")
		if diff := r.git(t, "", "diff-index", "--cached", "after"); diff != "" {
			t.Fatalf("git applies %q\nto something else: %s", result.Exact, diff)
		}
	})
}

// replacing returns a damage that rewrites every match of pattern.
func replacing(pattern, with string) func(string) string {
	re := regexp.MustCompile("(?m)" + pattern)
	return func(text string) string { return re.ReplaceAllString(text, with) }
}

// harmless damage leaves one reading, in any combination taken in this order.
var harmless = []func(string) string{
	replacing(`^\\ No newline.*\n`, ""),
	replacing(`(^@@.*\n(?:[^@d].*\n)+)(@@.*\n(?:[^@d].*\n)+)`, "$2$1"),
	replacing(`^@@ -[1-9]`, "${0}00"),
	replacing(`^(@@ \S+ \+\d+),\d+`, "$1,77"),
	replacing(`^@@ (-\d+)\S* (\+\d+)\S*`, "@@ $1 $2"),
	replacing(`^@@.*`, "@@"),
	replacing(`^ line.*`, "$0  "),
	replacing(`^ $`, ""),
	replacing(`^diff --git.*\n`, ""),
	replacing(`^index.*\n`, ""),
	replacing(` [ab]/`, " "),
	func(text string) string { return "```diff\n" + text + "```\n" },
	func(text string) string { return "Like so:\n\n" + text + "\n- one change\n\nThat is all.\n" },
	func(text string) string { return strings.TrimSuffix(text, "\n") },
	func(text string) string { return bom.Mark + crlf(text) },
}

// harmful damage spoils lines[i], an added or removed line.
var harmful = []func(lines []string, i int) []string{
	func(lines []string, i int) []string { return append(lines[:i], strings.TrimSuffix(lines[i], "\n")) },
	func(lines []string, i int) []string { return lines[:i+1] },
	func(lines []string, i int) []string { return slices.Replace(lines, i, i+1, lines[i][1:]) },
	func(lines []string, i int) []string { return slices.Insert(lines, i, "and then:\n") },
	func(lines []string, i int) []string { return slices.Insert(lines, i, " ...\n") },
	func(lines []string, i int) []string { return slices.Insert(lines, i, "-invented\n") },
}

func (f files) inCRLF() files {
	saved := files{}
	for path, content := range f {
		saved[path] = crlf(content)
	}
	return saved
}

func TestDamageGivesTheIntendedFilesOrARefusal(t *testing.T) {
	r := newRepo(t)
	addedLine := rapid.SampledFrom([]string{"new", "- new", "  new", "```", "..."})
	changeLine := regexp.MustCompile(`^[-+]([^-+\n]|- )`)
	rapid.Check(t, func(t *rapid.T) {
		before, after := files{}, files{}
		for _, path := range []string{"s/f", "s/g"} {
			// Every other line is unique, so that each hunk has one place.
			var lines []string
			for i := range rapid.IntRange(1, 20).Draw(t, "size") {
				lines = append(lines, fmt.Sprint("line ", i), rapid.SampledFrom([]string{"", "```", "- item"}).Draw(t, "filler"))
			}
			end := rapid.SampledFrom([]string{"end\n", "end"}).Draw(t, "end")
			before[path] = strings.Join(lines, "\n") + "\n" + end
			after[path] = strings.Join(append(revise(t, lines, addedLine), end), "\n")
		}
		if maps.Equal(before, after) {
			t.Skip("no diff")
		}
		diff := r.diff(t, before, after)

		for range 10 {
			text := diff
			for _, damage := range harmless {
				if rapid.Bool().Draw(t, "damaged") {
					text = damage(text)
				}
			}
			if got, _, err := before.apply(text); err != nil || !maps.Equal(got, after) {
				t.Fatalf("%s\ngives %q, %v\nwant %q", text, got, err, after)
			}
		}
		if got, _, err := before.inCRLF().apply(diff); err != nil || !maps.Equal(got, after.inCRLF()) {
			t.Fatalf("%s\ngives %q, %v\nwant %q", diff, got, err, after.inCRLF())
		}
		lines := slices.Collect(strings.Lines(diff))
		for i, line := range lines {
			if !changeLine.MatchString(line) {
				continue
			}
			for _, damage := range harmful {
				text := strings.Join(damage(slices.Clone(lines), i), "")
				if got, _, err := before.apply(text); !refusal.Is(err, refusal.BadPatch) && !maps.Equal(got, after) {
					t.Fatalf("%s\ngives %q, %v\nwant %q or a refusal", text, got, err, after)
				}
			}
		}
	})
}
