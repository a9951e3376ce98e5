package gitops

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"amux/gitops/refusal"
	"amux/skills"
)

// Git sorts the folder a as if it were "a/", so these names fall on both sides of it.
var (
	skillNames = rapid.SampledFrom([]string{"a", "a-b", "a0", "技能"})
	fileNames  = rapid.SampledFrom([]string{"a/x", "a/a/x", "a-b", "a.b", "a0/x", "b c.md", "文.md", ".gitignore"})
	fileTexts  = rapid.SampledFrom([]string{"", "*\n", "one\ntwo\n", "one\r\ntwo\r\n", "one\ntwo", "one \t\n\n\n", "$Id$\n"})
)

func drawPack(t *rapid.T) skills.Files {
	files := packWith()
	for _, name := range rapid.SliceOfN(skillNames, 0, 3).Draw(t, "skills") {
		files["skills/"+name+"/SKILL.md"] = skills.File{Data: fmt.Appendf(nil, "---\nname: %s\ndescription: Helps.\n---\n", name)}
		for _, file := range rapid.SliceOfN(fileNames, 0, 4).Draw(t, "files") {
			files["skills/"+name+"/"+file] = skills.File{Data: []byte(fileTexts.Draw(t, "text")),
				Executable: rapid.Bool().Draw(t, "executable")}
		}
	}
	return files
}

func TestPreviewAndPublishAgreeWithGit(t *testing.T) {
	t.Parallel()
	ours, theirs := newTestHome(t, packWith()), newTestHome(t, packWith())
	l, ctx := ours.open(t), t.Context()
	rapid.Check(t, func(t *rapid.T) {
		ours.t, theirs.t = t, t
		before, after := drawPack(t), drawPack(t)
		after[promptPath] = skills.File{Data: []byte("second\n")}
		theirs.commit(before)
		theirs.commit(after)
		diff := theirs.git("", "-c", "core.quotePath=false", "diff-tree", "-p", "--abbrev=7", "main~", "main")
		tree := TreeID(theirs.id("", "rev-parse", "main^{tree}"))

		change := Change{Base: ours.commit(before), Target: "dba", Patch: diff}
		if rapid.Bool().Draw(t, "whole Units") {
			change = Change{Base: change.Base, Remove: before.Units(), Put: after}
		}
		preview, err := l.Preview(ctx, change)
		succeed(t, err)
		if preview.After.Tree != tree || preview.Diff != diff {
			t.Fatalf("the preview is %s\n%s\nand git has %s\n%s", preview.After.Tree, preview.Diff, tree, diff)
		}
		_, err = l.Publish(ctx, Publication{Change: change, Tree: tree, Subject: "Change", Guard: func(*Preview) error { return nil }})
		succeed(t, err)
		if got := ours.id("", "rev-parse", "main^{tree}"); got != string(tree) {
			t.Fatalf("published %s, want %s", got, tree)
		}
	})
	ours.t = t
	ours.wantTidy()
}

func TestPreviewsAtOnceLeaveTheRepositoryAlone(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	l, base := s.open(t), s.head()
	before := s.bytes()
	var previews errgroup.Group
	for n := range 16 {
		previews.Go(func() error {
			preview, err := l.Preview(t.Context(), rewording(base, "first", fmt.Sprint(n)))
			if err == nil && !strings.HasSuffix(preview.Diff, fmt.Sprintf("\n+%d\n", n)) {
				return fmt.Errorf("preview %d has the diff %s", n, preview.Diff)
			}
			return err
		})
	}
	succeed(t, previews.Wait())
	if !maps.Equal(before, s.bytes()) {
		t.Error("a preview changed origin.git")
	}
	s.wantTidy()
}

func TestDiffKeepsEveryByte(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	long := strings.Repeat("x", 1<<17) + "\r"
	preview, err := s.open(t).Preview(t.Context(), rewording(s.head(), "first", long+"y"))
	succeed(t, err)
	if !strings.HasSuffix(preview.Diff, "\n+"+long+"y\n") {
		t.Errorf("the diff lost bytes of a long line, and has %d", len(preview.Diff))
	}
}

func TestDiffNamesWhatGitTakesForText(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	put := packWith("skills/indexes/late [1].bin", strings.Repeat("x\n", 5000)+"\x00", "skills/indexes/latin.txt", "caf\xe9\n")
	preview, err := s.open(t).Preview(t.Context(), Change{Base: s.head(), Put: put})
	succeed(t, err)
	if strings.Count(preview.Diff, "Binary files") != 2 {
		t.Errorf("want two binary files named, got %.500q", preview.Diff)
	}
}

func TestPreviewJudgesTheResultingTree(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith("skills/indexes/g", "g\n",
		"skills/indexes/plan.gif", "GIF\x00\n", "skills/indexes/caf\u00e9", "x\n"))
	l := s.open(t)
	create := func(path string) string { return "--- /dev/null\n+++ b/" + path + "\n@@ -0,0 +1 @@\n+* -diff\n" }
	for name, c := range map[string]struct {
		patch string
		want  refusal.Code
	}{
		"attributes":        {create("skills/indexes/.gitattributes"), refusal.ForbiddenPath},
		"git for HFS+":      {create("skills/indexes/.g\u200cit/x"), refusal.ForbiddenPath},
		"another expert":    {create("profiles/other/prompt.md"), refusal.ForbiddenPath},
		"outside a Unit":    {create("README.md"), refusal.ForbiddenPath},
		"below a file":      {create("skills/indexes/g/x"), refusal.BadPatch},
		"over a file":       {create("skills/indexes/SKILL.md"), refusal.BadPatch},
		"by case":           {create("skills/indexes/G"), refusal.ContractViolation},
		"by Unicode form":   {create("skills/indexes/cafe\u0301"), refusal.ContractViolation},
		"a binary, as text": {"--- a/skills/indexes/plan.gif\n+++ /dev/null\n@@ -1 +0,0 @@\n-GIF\x00\n", refusal.BinaryPatch},
		"nothing":           {rewording("", "first", "first").Patch, refusal.NoChange},
	} {
		if _, err := l.Preview(t.Context(), Change{Base: s.head(), Target: "dba", Patch: c.patch}); !refusal.Is(err, c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

const hostileConfig = `[apply]
	whitespace = fix
[core]
	autocrlf = true
	abbrev = 20
	hooksPath = HOOKS
	fsmonitor = HOOKS/reference-transaction
[color]
	ui = always
[commit]
	gpgSign = true
[diff]
	noprefix = true
	suppressBlankEmpty = true
[i18n]
	logOutputEncoding = UTF-16
[log]
	showSignature = true
[safe]
	bareRepository = explicit
[trailer]
	separators = "%"
`

func TestGitSettingsChangeNothing(t *testing.T) {
	exercise := func(s testHome) string {
		l := s.open(t)
		change := rewording(s.head(), "first", "second  \r\n+\n+$Id$ ")
		change.Patch = strings.Replace(change.Patch, "+1 @@", "+1,3 @@", 1)
		preview, err := l.Preview(t.Context(), change)
		succeed(t, err)
		_, err = l.Publish(t.Context(), Publication{
			Change: change, Tree: preview.After.Tree, Subject: "改", Trailers: []Trailer{{"Amux-Expert", "local/dba"}},
			Guard: func(*Preview) error { return nil },
		})
		succeed(t, err)
		log, err := l.Log(t.Context(), Query{Limit: 1})
		succeed(t, err)
		author := regexp.MustCompile(`author .*>`).FindString(s.git("", "cat-file", "commit", "main"))
		return fmt.Sprint(preview.After.Tree, preview.Diff, log[0].Subject, log[0].Trailers, author)
	}
	want := exercise(newTestHome(t, packWith()))

	s, user := newTestHome(t, packWith()), t.TempDir()
	config := strings.ReplaceAll(hostileConfig, "HOOKS", user)
	hook := skills.File{Data: []byte("#!/bin/sh\ntouch " + user + "/ran; exit 1\n"), Executable: true}
	succeed(t, skills.Files{
		".gitconfig": {Data: []byte(config)}, ".config/git/attributes": {Data: []byte("* -diff text ident\n")},
		"reference-transaction": hook, "post-checkout": hook, "post-index-change": hook,
	}.Write(user))
	s.git("", "replace", s.id("", "rev-parse", "main:"+promptPath), s.id("replaced\n", "hash-object", "-w", "--stdin"))
	s.git("", "config", "include.path", filepath.Join(user, ".gitconfig"))
	for name, value := range map[string]string{
		"HOME": user, "XDG_CONFIG_HOME": filepath.Join(user, ".config"), "GIT_CONFIG_PARAMETERS": "'apply.whitespace=error'",
		"GIT_DIR": user, "GIT_INDEX_FILE": filepath.Join(user, "none", "index"), "GIT_OBJECT_DIRECTORY": user,
		"GIT_DIFF_OPTS": "-u0", "GIT_EXTERNAL_DIFF": "false", "GIT_AUTHOR_NAME": "Somebody", "GIT_DEFAULT_HASH": "sha256",
	} {
		t.Setenv(name, value)
	}
	if got := exercise(s); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if _, err := os.Stat(filepath.Join(user, "ran")); err == nil {
		t.Error("git ran a program of the user's")
	}
}
