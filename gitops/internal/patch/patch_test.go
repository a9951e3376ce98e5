package patch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"amux/gitops/refusal"
)

const maxMessage = 6 << 10

func TestPathsAreAsWritten(t *testing.T) {
	var text strings.Builder
	for _, name := range []string{"b/../x", "/etc/x", "b//x", `"b/\346\227\251\t"`, "b/a b\t", "s/n"} {
		fmt.Fprintf(&text, "--- /dev/null\n+++ %s\n@@\n+x\n", name)
	}
	p, err := Parse(text.String() + "rename from old\nrename to new\n")
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"../x", "/etc/x", "/x", "a b", "new", "old", "s/n", "早\t"}; !slices.Equal(p.Paths(), want) {
		t.Errorf("got %q, want %q", p.Paths(), want)
	}
}

func TestAddedFollowsLinesThroughLaterParts(t *testing.T) {
	_, result, err := one(crlf(week)).apply(head + top + tuesday + "rename from s/f\nrename to s/g\n@@\n+eve\n mon\n")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := result.Changes[1].Added, []Line{{1, "eve"}, {3, "TUE"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestReadErrorsComeBackUnchanged(t *testing.T) {
	p, err := Parse(head + top + tuesday)
	if err != nil {
		t.Fatal(err)
	}
	broken := errors.New("disk")
	if _, err := p.Apply(func(string) (*File, error) { return nil, broken }); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestLimits(t *testing.T) {
	const start = headNew + "@@\n+"
	for limit, text := range map[int]func(n int) string{
		maxBytes: func(n int) string { return start + strings.Repeat("x", n-len(start)) },
		maxFiles: func(n int) string { return strings.Repeat(head+top+tuesday, n) },
		maxHunks: func(n int) string { return head + strings.Repeat(top+tuesday, n) },
	} {
		if _, err := Parse(text(limit)); err != nil {
			t.Errorf("at the limit of %d: %v", limit, err)
		}
		if _, err := Parse(text(limit + 1)); !refusal.Is(err, refusal.TooLarge) {
			t.Errorf("past the limit of %d: %v", limit, err)
		}
	}
	chmods := strings.Repeat("diff --git a/s/f b/s/f\nnew mode 100755\n", 40)
	if _, _, err := one(strings.Repeat("x", 1<<20)).apply(chmods); !refusal.Is(err, refusal.TooLarge) {
		t.Errorf("a large file named 40 times: %v", err)
	}
}

func TestAMismatchSaysWhereAndWhatIsThere(t *testing.T) {
	_, _, err := one(week).apply(head + top + tuesday + "@@ -5,3 +5,3 @@\n fri\n-Sat\n+SAT\n sun\n")
	const want = `s/f, hunk 2 (patch line 9): the removed line at patch line 11 does not match the file:
-Sat
At character 1 the patch has U+0053 'S' where line 6 has U+0073 's'.
The nearest lines of the file are:
3|wed
4|thu
5|fri
6|sat
7|sun
Copy context and removed lines exactly from the file, with none left out, and start each new line with "+".
Nothing was applied.`
	if err == nil || err.Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
}

func TestMessagesAreBounded(t *testing.T) {
	long := strings.Repeat("长", 20_000)
	for _, c := range []struct{ file, patch, says string }{
		{strings.Repeat(long+"，\n", 9), head + "@@\n-" + long + ",\n", "长，\n"},
		{strings.Repeat("la\n", 100_000), head + "@@\n-la\n", "100000 places"},
		{week, head + "@@\n+a\n" + long + "\n", "more bytes"},
		{week, "--- a/" + long + "\n+++ b/x" + long + "\n", "different files"},
	} {
		_, _, err := one(c.file).apply(c.patch)
		if err == nil || len(err.Error()) > maxMessage || !strings.Contains(err.Error(), c.says) {
			t.Errorf("want a short refusal that says %q, got %.9000v", c.says, err)
		}
	}
}

// FuzzApply holds that any text gives a short refusal, or a result that its
// own Exact reproduces and whose Added lines come from the patch.
func FuzzApply(f *testing.F) {
	for _, c := range applied {
		f.Add(c.before["s/f"], c.patch)
	}
	for _, c := range refused {
		f.Add(c.before["s/f"], c.patch)
	}
	f.Fuzz(func(t *testing.T, content, text string) {
		before := one(content)
		after, result, err := before.apply(text)
		if err != nil {
			if refusal.Is(err, refusal.Failed) || len(err.Error()) > maxMessage || !utf8.ValidString(err.Error()) {
				t.Fatalf("bad refusal: %q", err)
			}
			return
		}
		for _, c := range result.Changes {
			for _, line := range c.Added {
				if !strings.Contains(text, strings.TrimPrefix(line.Text, bom)) {
					t.Fatalf("added line %+v is not in the patch", line)
				}
			}
		}
		again, exact, err := before.apply(string(result.Exact))
		if err != nil || !maps.Equal(again, after) || len(exact.Repairs) > 0 {
			t.Fatalf("Exact is %q\nand gives %q, %v; want %q with no repair", result.Exact, again, err, after)
		}
	})
}

// BenchmarkRepeatedLines runs the worst files, up to the limits. Time is linear
// if MB/s is the same at each size.
func BenchmarkRepeatedLines(b *testing.B) {
	const line = "la\n"
	kept := func(size int) string { return strings.Repeat(" "+line, size/2/len(" "+line)) }
	// many returns hunks that each remove one landmark, among repeated lines.
	many := func(size, offset int) (file, patch string) {
		hunks := maxHunks * size / (8 << 20)
		run := size/hunks/len(line) - 2
		var f, p strings.Builder
		for i := range hunks {
			fmt.Fprintf(&f, "%04d\n%s", i, strings.Repeat(line, run))
			fmt.Fprintf(&p, "@@ -%d,241 +1,240 @@\n-%04d\n%s", i*(run+1)+1+offset, i, strings.Repeat(" "+line, 240))
		}
		return f.String(), p.String()
	}
	repeated := func(size int) string { return strings.Repeat(line, size/len(line)) }
	for _, c := range []struct {
		name    string
		refused bool
		build   func(size int) (file, patch string)
	}{
		{"one hunk", false, func(n int) (string, string) { return repeated(n), "@@ -9 +9 @@\n+x\n" + kept(n) }},
		{"one hunk, wrong number", false, func(n int) (string, string) { return repeated(n) + "end\n", "@@ -9 +9 @@\n" + kept(n) + "-end\n" }},
		{"many hunks", false, func(n int) (string, string) { return many(n, 0) }},
		{"many hunks, wrong numbers", false, func(n int) (string, string) { return many(n, 7) }},
		{"no match", true, func(n int) (string, string) { return repeated(n), "@@\n" + kept(n) + "-end\n" }},
		{"many matches", true, func(n int) (string, string) { return repeated(n), "@@\n+x\n" + kept(n) }},
	} {
		for _, mib := range []int{2, 4, 8} {
			b.Run(fmt.Sprintf("%s/%dMiB", c.name, mib), func(b *testing.B) {
				file, hunks := c.build(mib<<20 - 256)
				b.SetBytes(int64(len(file) + len(hunks)))
				b.ReportAllocs()
				for b.Loop() {
					if _, _, err := one(file).apply(head + hunks); (err != nil) != c.refused || refusal.Is(err, refusal.TooLarge) {
						b.Fatalf("got %v", err)
					}
				}
			})
		}
	}
}
