package interop

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
)

// zipped packs t. Each of the raw members is only a header, and so may claim anything.
func (t tree) zipped(tb testing.TB, raw ...zip.FileHeader) string {
	tb.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(t)) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		content, isLink := strings.CutPrefix(t[name], to)
		if isLink {
			header.SetMode(fs.ModeSymlink | 0o777)
		} else if strings.HasSuffix(name, ".sh") {
			header.SetMode(0o755)
		}
		member, err := w.CreateHeader(header)
		if err == nil {
			_, err = member.Write([]byte(content))
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	var errs []error
	for _, header := range raw {
		_, err := w.CreateRaw(&header)
		errs = append(errs, err)
	}
	if err := errors.Join(append(errs, w.Close())...); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

func TestArchives(t *testing.T) {
	download := tree{"kit-main.zip": tree{
		"kit-main/skills/a/SKILL.md": described("a"), "kit-main/skills/a/run.sh": "", "kit-main/skills/a/l": to + "run.sh",
		"kit-main/b/SKILL.md": described("b"), "__MACOSX/kit-main/agents/._x.md": "",
	}.zipped(t)}
	checkFound(t, map[string]importCase{
		"a repository's":  {source: download, at: "kit-main.zip", files: "skills/a/SKILL.md skills/a/l skills/a/run.sh skills/b/SKILL.md"},
		"a path into one": {source: download, at: "kit-main.zip/b", files: "skills/b/SKILL.md"},
		"a Skill at the root, from Windows": {
			source: tree{"export 3.SKILL": tree{"./": "", "./SKILL.md": described("a"), `refs\x.md`: "X."}.zipped(t)}, at: "export 3.SKILL",
			files: "skills/a/SKILL.md skills/a/refs/x.md",
		},
		"sizes are checked before any member is read": {
			source: tree{"k.zip": tree{"a/SKILL.md": described("a"), "b/SKILL.md": described("b"), "b/out": to + "../../x"}.zipped(t,
				zip.FileHeader{Name: "a/big", UncompressedSize64: 9 << 20})},
			at: "k.zip", files: "skills/b/SKILL.md", skipped: tree{"a/SKILL.md": "limit of 8 MiB", "b/out": "outside"},
		},
	})
	if files := download.add(t, "kit-main.zip", nil).Files; !files["skills/a/run.sh"].Executable || files["skills/a/SKILL.md"].Executable {
		t.Error("the executable bits were not kept")
	}
}

func TestArchivesThatAreRefused(t *testing.T) {
	sound := tree{"a/SKILL.md": described("a")}
	for _, c := range []struct {
		member     zip.FileHeader
		file, want string
	}{
		{member: zip.FileHeader{Name: "a/../../x"}, want: "stay inside"},
		{member: zip.FileHeader{Name: `..\x`}, want: "stay inside"},
		{member: zip.FileHeader{Name: "/x"}, want: "stay inside"},
		{member: zip.FileHeader{Name: `C:\x`}, want: "stay inside"},
		{member: zip.FileHeader{Name: strings.Repeat("d/", 65) + "x"}, want: "64 folders deep"},
		{member: zip.FileHeader{Name: "a/SKILL.md"}, want: "twice"},
		{member: zip.FileHeader{Name: "a/\xb1\xed"}, want: "not UTF-8"},
		{member: zip.FileHeader{Name: "a/x", Flags: 1}, want: "encrypted"},
		{member: zip.FileHeader{Name: "x", UncompressedSize64: 2 << 30}, want: "limit of 1 GiB"},
		{member: zip.FileHeader{Name: "a/x", UncompressedSize64: 1 << 63}, want: "limit of 1 GiB"},
		{file: sound.zipped(t)[:50], want: "not a whole zip"},
	} {
		source := tree{"k.zip": cmp.Or(c.file, sound.zipped(t, c.member))}
		if _, err := Read(t.Context(), Source{FS: source.fs(), Path: "k.zip"}, nil, func(int, int) {}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: %v; want %q", c.member.Name, err, c.want)
		}
	}
}
