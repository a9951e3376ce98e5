package guarded

import (
	"errors"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"amux/skills"
)

func TestWhichNamesAreGuarded(t *testing.T) {
	for name, want := range map[string]bool{
		".git": true, ".GIT": true, ".env": true, ".Env.Local": true, ".env.": true, ".env.example.bak": true, ".env.exam": true,
		".env.example": false, ".ENV.Example": false, ".envoy": false, "env": false, ".gitignore": false, "own.git": false,
	} {
		if got := (Folder{Env: true}).Guards(name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
		if got := (Folder{}).Guards(name); got != strings.EqualFold(name, ".git") {
			t.Errorf("%s, without Env: got %v", name, got)
		}
	}
}

func TestTheGlobsMatchTheGuardedNames(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 2)), Folder{Env: true}
	for range 5000 {
		name := sampleName[:random.IntN(len(sampleName)+1)]
		for range random.IntN(3) {
			name += string(".exampl"[random.IntN(7)])
		}
		matched := slices.ContainsFunc(f.Globs(), func(glob string) bool {
			ok, err := path.Match(glob, name)
			return ok && err == nil
		})
		if matched != f.Guards(name) {
			t.Fatalf("%q: the globs say %v", name, matched)
		}
	}
}

func TestWhatAGuardedNameLeadsToIsCovered(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	work := top + "/bare/work"
	err = errors.Join(err, skills.Files{
		"bare/work/.git":             {Data: []byte("gitdir: ../worktrees/w\r\n")},
		"bare/worktrees/w/commondir": {Data: []byte("../..\n")},
		"bare/work/sub/.git":         {Data: []byte("gitdir: keep/store\n")},
		"bare/work/conf/live":        {},
	}.Write(top), os.Symlink("conf/live", work+"/.env.local"), os.Symlink(".env.example", work+"/.env"))
	if err != nil {
		t.Fatal(err)
	}
	f := Open(work, true)
	for name, want := range map[string]bool{
		"../config": true, "sub/keep/store/hooks/x": true, "conf/live": true, "a/.env.d/b": true,
		".": false, "notes": false, "sub/keep/notes": false, "conf/other": false, ".env.example": false, "../../.env": false,
	} {
		if got := f.Covers(filepath.Join(work, name)); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	for name, want := range map[string]bool{".": true, "..": true, "conf": true, "sub/keep": true, "sub": false, "notes": false} {
		if got := f.Pins(filepath.Join(work, name)); got != want {
			t.Errorf("%s is pinned: got %v", name, got)
		}
	}
}

func TestWhatGitsSettingsNameIsProtected(t *testing.T) {
	work, err := filepath.EvalSymlinks(t.TempDir())
	err = errors.Join(err, skills.Files{
		".git/config": {Data: []byte("\uFEFF[Core] HooksPath = \"my #hooks\" ; ours\r\n\thooksPath = /dev/null\n# hooksPath = old\n" +
			"[includeIf \"onbranch:a]\"]\n\tpath = ../conf/te\\\nam\n[submodule \"lib\"]\n\tpath = ../lib\n")},
		"conf/team": {Data: []byte("[include]\npath = team\npath = ../absent/more\n[core]\nhooksPath = .githooks\nhooksPath = .\n")},
	}.Write(work))
	if err != nil {
		t.Fatal(err)
	}
	f := Open(work, true)
	for name, want := range map[string]bool{
		"my #hooks/pre-push": true, "conf/team": true, "absent": true, ".githooks/pre-commit": true,
		"old": false, "lib": false, "conf/other": false, "notes": false,
	} {
		if path := filepath.Join(work, name); f.Protects(path) != want || f.Covers(path) {
			t.Errorf("%s: protected is %v, and covered is %v", name, f.Protects(path), f.Covers(path))
		}
	}
	if f.Protects(os.DevNull) {
		t.Error("nothing could be written to", os.DevNull)
	}
}
