package mcp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/skills"
)

func TestPrefixIsTheLongestThatFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, room := rapid.String().Draw(t, "text"), rapid.IntRange(2, 60).Draw(t, "room")
		part := prefix(text, room)
		if !strings.HasPrefix(text, part) || !utf8.ValidString(part) || len(encode(part)) > room {
			t.Fatalf("prefix = %q", part)
		}
		if _, size := utf8.DecodeRuneInString(text[len(part):]); size > 0 && len(encode(text[:len(part)+size])) <= room {
			t.Fatalf("prefix = %q, and more would fit", part)
		}
	})
}

func TestALongRefusalFitsAndSaysWhatIsMissing(t *testing.T) {
	refused := refusal.New(refusal.ContractViolation, "%s", strings.Repeat("\x01", 100_000))
	refused.Findings = slices.Repeat([]skills.Finding{{Path: "skills/a/SKILL.md", Message: "no description"}}, 5000)
	got := bounded(refused)
	missing := fmt.Sprintf("%d more findings", 5000-len(got.Error.Findings))
	if size := len(encode(got)); size > maxResult || len(got.Error.Findings) == 0 || !strings.Contains(got.Error.Message, missing) {
		t.Fatalf("%d bytes with %d findings", size, len(got.Error.Findings))
	}
}

func TestThePagesOfACatalogHoldAllOfItOnce(t *testing.T) {
	revision := gitops.Revision(strings.Repeat("a", 40))
	reading := experts.Reading{At: experts.Revisions{Local: revision, Builtin: revision}}
	for n := range 3000 {
		name := skills.Name(fmt.Sprint("a-rather-long-name-", n))
		reading.Experts = append(reading.Experts,
			experts.Expert{Ref: skills.Ref{Namespace: skills.Local, Name: name}, Description: "锁"})
		reading.Skills = append(reading.Skills, name)
	}
	var all page
	for next := ""; all.Experts == nil || next != ""; {
		at, err := parseCursor(next, experts.Selection{})
		if err != nil {
			t.Fatal(err)
		}
		p, err := newPage(reading, at, patchGuide)
		if err != nil || len(encode(p)) > maxResult {
			t.Fatalf("a page of %d bytes: %v", len(encode(p)), err)
		}
		if _, err := parseCursor(p.Next, experts.Selection{Paths: []string{"other"}}); p.Next != "" && err == nil {
			t.Fatal("a cursor was taken for another read")
		}
		all.Experts, all.Skills, next = append(all.Experts, p.Experts...), append(all.Skills, p.Skills...), p.Next
	}
	if !slices.Equal(all.Experts, reading.Experts) || !slices.Equal(all.Skills, reading.Skills) {
		t.Fatalf("got %d experts and %d Skills", len(all.Experts), len(all.Skills))
	}
}
