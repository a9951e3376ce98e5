package builtin

import (
	"bytes"
	"crypto/sha1"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"amux/skills"
)

// A diffRig is a home with a repository, and beside it a workspace with another.
type diffRig struct {
	*testing.T
	files
	objects, commit string // of the home's repository
}

func newDiffRig(t *testing.T) diffRig {
	top, err := filepath.EvalSymlinks(t.TempDir())
	r := diffRig{T: t, files: files{workspace: top + "/work", home: top + "/home"}, objects: top + "/home/library/.git/objects"}
	r.check(err)
	r.check(skills.Files{"home/library/prompt.md": {Data: []byte("Confidential.\n")}, "work/aaaaaaaaaaaaaaaaaaaaaaaaa": {Data: []byte("Old.\n")}}.Write(top))
	for _, dir := range []string{r.home + "/library", r.workspace} {
		r.git(dir, "init")
		r.git(dir, "add", ".")
		r.git(dir, "commit", "-m", "first")
	}
	r.git(r.home+"/library", "repack", "-a")
	r.commit = strings.TrimSpace(r.git(r.home+"/library", "rev-parse", "HEAD"))
	return r
}

func (r diffRig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r diffRig) git(dir string, args ...string) string {
	r.Helper()
	command := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=a", "-c", "user.email=a@localhost"}, args...)...)
	command.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	out, err := command.Output()
	r.check(err)
	return string(out)
}

func (r diffRig) borrow(objects, line string) {
	r.check(skills.Files{"info/alternates": {Data: []byte(line + "\n")}}.Write(objects))
}

func TestADiffRefusesObjectsOfTheHome(t *testing.T) {
	for name, plant := range map[string]func(r diffRig, own string){
		"absolute": func(r diffRig, own string) { r.borrow(own, r.objects) },
		"relative": func(r diffRig, own string) { r.borrow(own, "../../../home/library/.git/objects") },
		"quoted":   func(r diffRig, own string) { r.borrow(own, `"`+strings.Replace(r.objects, "/", `\057`, 1)+`"`) },
		"in two steps": func(r diffRig, own string) {
			r.borrow(own, r.workspace+"/between")
			r.borrow(r.workspace+"/between", r.objects)
		},
		"linked packs": func(r diffRig, own string) {
			r.check(os.Remove(own + "/pack"))
			r.check(os.Symlink(r.objects+"/pack", own+"/pack"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDiffRig(t)
			plant(r, r.workspace+"/.git/objects")
			if !strings.Contains(r.git(r.workspace, "diff", r.commit), "Confidential") {
				t.Fatal("git itself does not follow it")
			}
			if text, err := r.diff(t.Context(), diffInput{Revisions: r.commit}); err == nil || !strings.Contains(err.Error(), "objects") {
				t.Errorf("got %q and %v, want a refusal", text, err)
			}
		})
	}
}

func TestADiffReadsNoFileThatTheIndexNamesOutside(t *testing.T) {
	r := newDiffRig(t)
	if confinement(t.Context(), r.workspace, r.home) == nil {
		t.Skip("this machine cannot confine git")
	}
	index, err := os.ReadFile(r.workspace + "/.git/index")
	r.check(err)
	index = bytes.Replace(index[:len(index)-sha1.Size], []byte("aaaaaaaaaaaaaaaaaaaaaaaaa"), []byte("../home/library/prompt.md"), 1)
	sum := sha1.Sum(index)
	r.check(os.WriteFile(r.workspace+"/.git/index", append(index, sum[:]...), 0o600))
	r.check(os.WriteFile(r.home+"/library/prompt.md", []byte("[a]\nb = Confidential\n"), 0o600))
	empty := strings.TrimSpace(r.git(r.workspace, "mktree"))
	if !strings.Contains(r.git(r.workspace, "diff", empty), "Confidential") {
		t.Skip("this git does not follow such an index")
	}
	if text, _ := r.diff(t.Context(), diffInput{Revisions: empty}); strings.Contains(text, "Confidential") {
		t.Errorf("the diff shows a file of the home:\n%s", text)
	}
	r.git(r.workspace, "config", "include.path", r.home+"/library/prompt.md")
	if text, _ := r.diff(t.Context(), diffInput{Revisions: empty}); strings.Contains(text, "Confidential") {
		t.Errorf("the diff shows a file of the home that the config includes:\n%s", text)
	}
}

func TestADiffWorksInALinkedWorktreeAndInASharedClone(t *testing.T) {
	r := newDiffRig(t)
	top := filepath.Dir(r.workspace)
	r.git(r.workspace, "worktree", "add", "../linked")
	r.git(top, "clone", "--shared", "work", "shared")
	for _, name := range []string{"linked", "shared"} {
		r.workspace = filepath.Join(top, name)
		r.check(os.WriteFile(r.workspace+"/aaaaaaaaaaaaaaaaaaaaaaaaa", []byte("New.\n"), 0o600))
		if text, err := r.diff(t.Context(), diffInput{}); !strings.Contains(text, "-Old.\n+New.") {
			t.Errorf("%s: got %q and %v", name, text, err)
		}
	}
}
