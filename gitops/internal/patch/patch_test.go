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
	"amux/skills/bom"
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
				if !strings.Contains(text, bom.Trim(line.Text)) {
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

// Wherever a patch is cut inside its last hunk, it is refused, or the owner is told.
func TestACutNeverPassesForAMiscount(t *testing.T) {
	const whole = head + "@@ -4,4 +4,6 @@\n thu\n-fri\n+FRI\n sat\n sun\n+eve\n+night\n"
	warned := 0
	for cut := strings.Index(whole, " thu"); cut < strings.Index(whole, "+night"); cut++ {
		_, result, err := one(week).apply(whole[:cut])
		if err != nil {
			continue
		}
		if warned++; !slices.ContainsFunc(result.Repairs,
			func(r Repair) bool { return strings.Contains(r.Message, "may have been cut") }) {
			t.Errorf("%q is applied with %v", whole[:cut], result.Repairs)
		}
	}
	if warned == 0 {
		t.Error("no cut was applied, so the warning went untested")
	}
}

func TestARefusalDoesNotRepeatAnEnvelope(t *testing.T) {
	if _, err := Parse("*** Begin Patch\n*** Update File: s/f\n@@\n" + tuesday + "*** End Patch\n"); err == nil ||
		strings.Contains(err.Error(), "***") {
		t.Error(err)
	}
}
