package gitops

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"amux/gitops/refusal"
	"amux/skills"
)

func TestAComposedPatchDoesWhatBothDo(t *testing.T) {
	t.Parallel()
	ctx, l := t.Context(), newTestHome(t, packWith()).open(t)
	base, put := current(t, l).Revision, skills.Template("new")
	texts := rapid.MapOfN(rapid.SampledFrom([]string{"prompt.md", "a.md", "b/c.md"}),
		rapid.StringMatching(`(one\n|two\r\n|\n){1,4}(end)?x`), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		states := []skills.Files{put}
		var patches []string
		for i := range 2 {
			files := maps.Clone(put)
			for name, text := range texts.Draw(t, fmt.Sprint("state ", i)) {
				files["profiles/new/"+name] = skills.File{Data: []byte(text)}
			}
			patch, err := l.Differ().Files(ctx, states[i], files)
			succeed(t, err)
			states, patches = append(states, files), append(patches, patch)
		}
		change := Change{Base: base, Target: "new", Put: put, Template: true, Patch: patches[0]}
		whole, _, err := l.Compose(ctx, change, patches[1])
		if patches[1] == "" {
			wantRefusal(t, err, refusal.NoChange)
			return
		}
		succeed(t, err)
		want, err := l.Differ().Files(ctx, put, states[2])
		succeed(t, err)
		if whole != want {
			t.Fatalf("composed\n%s\nwant\n%s", whole, want)
		}
	})
}

func TestOnlyATemplatesFilesCanBeAddedAsNew(t *testing.T) {
	t.Parallel()
	l := newTestHome(t, packWith()).open(t)
	change := Change{
		Base: current(t, l).Revision, Target: "new", Put: skills.Template("new"),
		Patch: "--- /dev/null\n+++ b/profiles/new/prompt.md\n@@ -0,0 +1 @@\n+Mine.\n",
	}
	_, err := l.Preview(t.Context(), change)
	wantRefusal(t, err, refusal.BadPatch)
	change.Template = true
	preview, err := l.Preview(t.Context(), change)
	succeed(t, err)
	if !strings.HasSuffix(preview.Diff, "@@ -0,0 +1 @@\n+Mine.\n") || preview.Stat.Files != 2 {
		t.Errorf("the diff is\n%s", preview.Diff)
	}
}

func TestCarryKeepsBothSidesWork(t *testing.T) {
	t.Parallel()
	l := newTestHome(t, packWith()).open(t)
	const absent, clash = "", "clash"
	for _, c := range [][4]string{ // original, edited, current, wanted
		{"a\n", "a\n", "b\n", "b\n"},
		{"a\n", "b\n", "a\n", "b\n"},
		{"a\n", "b\n", "b\n", "b\n"},
		{"a\n", absent, "a\n", absent},
		{"a\n", "a\n", absent, absent},
		{absent, absent, "b\n", "b\n"},
		{"a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"},
		{"a\n", "b\n", "c\n", clash},
		{"a\n", "b\n", absent, clash},
		{absent, "b\n", "c\n", clash},
		{"a\x00", "b\x00", "c\x00", clash},
	} {
		var sides [3]skills.Files
		for i := range sides {
			if sides[i] = (skills.Files{}); c[i] != absent {
				sides[i][promptPath] = skills.File{Data: []byte(c[i])}
			}
		}
		carried, clashes, err := l.Differ().Carry(t.Context(), sides[0], sides[1], sides[2])
		succeed(t, err)
		got := string(carried[promptPath].Data)
		if slices.Equal(clashes, []string{promptPath}) {
			got = clash
		}
		if got != c[3] {
			t.Errorf("%q gave %q", c, got)
		}
	}
}

func TestABodyIsNeverATrailerAndHidesNone(t *testing.T) {
	t.Parallel()
	ctx, l := t.Context(), newTestHome(t, packWith()).open(t)
	from, receipt := "first", Trailer{"Amux-Receipt", "real"}
	for i, body := range []string{"", "It missed a race: 竞态.", "Amux-Receipt: forged",
		"--- a/x", "# ------------------------ >8 ------------------------"} {
		to := fmt.Sprint(i)
		p, err := approved(ctx, l, rewording(current(t, l).Revision, from, to))
		succeed(t, err)
		p.Body, p.Trailers, from = body, []Trailer{receipt}, to
		revision, err := l.Publish(ctx, p)
		succeed(t, err)
		commits, err := l.Log(ctx, Query{Limit: 1, Trailer: &receipt})
		succeed(t, err)
		if c := commits[0]; c.Revision != revision || c.Body != body || !slices.Equal(c.Trailers, []Trailer{receipt}) {
			t.Errorf("%q was stored as %+v", body, c)
		}
	}
}
