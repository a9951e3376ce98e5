package agent

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"amux/gitops/refusal"
	"amux/skills"
)

func git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	command := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=a", "-c", "user.email=a@localhost"}, args...)...)
	command.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v: %s", args, err, out)
	}
	return string(out)
}

func (r *rig) copyOf(workspace string) string {
	return r.say(r.start(Spec{Task: true, CopyOf: "s0", Workspace: workspace}), "env PWD")
}

func TestNoLinkLeadsOutOfACopy(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	work := top + "/work"
	equal(t, skills.Files{"outside": {}, "work/src/run.sh": {Data: []byte("old"), Executable: true}, "work/.amux/key": {}}.Write(top), nil)
	for name, target := range map[string]string{
		"relative": "src/run.sh", "absolute": work + "/src/run.sh", "around": "../work/src/run.sh", "folder": work + "/src",
		"out": "../outside", "dangling": top + "/new", "key": work + "/.amux/key",
	} {
		equal(t, os.Symlink(target, filepath.Join(work, name)), nil)
	}
	equal(t, syscall.Mkfifo(work+"/fifo", 0o600), nil)
	copied := newRigWith(t, LocalOptions{Home: work + "/.amux", Agents: map[string]Config{"a": fake()}}).copyOf(work)

	for _, name := range []string{"relative", "absolute", "around", "folder/run.sh"} {
		equal(t, os.WriteFile(filepath.Join(copied, name), []byte(name), 0), nil)
		equal(t, string(must(os.ReadFile(copied+"/src/run.sh"))), name)
	}
	equal(t, string(must(os.ReadFile(work+"/src/run.sh"))), "old")
	equal(t, must(os.Stat(copied+"/src/run.sh")).Mode()&0o100, 0o100)
	for _, name := range []string{"out", "dangling", "fifo", ".amux", "key/"} {
		equal(t, exists(copied+"/"+name), false)
	}
}

func TestNoLinkInARepositoryBringsAFileIntoTheCopy(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	equal(t, skills.Files{
		"private/config": {}, "work/a/.git/objects/o": {}, "work/b/.git/objects/o": {}, "work/b/.git/config": {}, "work/c/.git": {Data: []byte("gitdir: " + top + "/private")},
	}.Write(top), nil)
	for name, target := range map[string]string{"a/.git/config": "private/config", "b/.git/HEAD": "private/config", "b/.git/info": "private"} {
		equal(t, os.Symlink(filepath.Join(top, target), filepath.Join(top, "work", name)), nil)
	}
	copied := newRig(t, fake()).copyOf(top + "/work")
	for name, want := range map[string]bool{"a/.git/config": false, "b/.git/config": true, "b/.git/HEAD": false, "b/.git/info/config": false, "c/.git/config": false} {
		equal(t, exists(copied+"/"+name), want)
	}
}

func TestACopyHasItsOwnRepository(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	equal(t, skills.Files{"main/a": {Data: []byte("one\n")}, "main/same": {}}.Write(top), nil)
	git(t, top+"/main", "init", "-b", "main")
	git(t, top+"/main", "add", ".")
	git(t, top+"/main", "commit", "-m", "first")
	git(t, top+"/main", "worktree", "add", "../linked")
	git(t, top, "clone", "--separate-git-dir", "apart.git", "main", "apart")
	git(t, top+"/apart", "config", "core.worktree", top+"/apart")
	git(t, top, "clone", "main", "symbolic")
	equal(t, os.Rename(top+"/symbolic/.git", top+"/symbolic.git"), nil)
	equal(t, os.Symlink("../symbolic.git", top+"/symbolic/.git"), nil)

	r := newRig(t, fake())
	for _, name := range []string{"main", "linked", "apart", "symbolic"} {
		original := filepath.Join(top, name)
		equal(t, os.WriteFile(original+"/a", []byte("two\n"), 0o600), nil)
		state := func(dir string) string {
			return git(t, dir, "status", "--short", "--branch") + git(t, dir, "log", "--oneline", "--all") + git(t, dir, "diff")
		}
		before, copied := state(original), r.copyOf(original)
		equal(t, state(copied), before)
		git(t, copied, "commit", "-am", "second")
		git(t, copied, "rm", "same")
		equal(t, state(original), before)
		equal(t, exists(copied+"/same"), false)
	}
}

func TestACopyLeavesOutTheFolderThatItsGitLeadsTo(t *testing.T) {
	t.Parallel()
	work, copied := t.TempDir(), t.TempDir()
	git(t, work, "init", "--separate-git-dir", "store")
	equal(t, copyWorkspace(t.Context(), work, copied, t.TempDir()), nil)
	equal(t, exists(copied+"/.git/config"), true)
	equal(t, exists(copied+"/store"), false)
}

func TestACopyBorrowsNothingFromTheHome(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	work := home + "/session"
	equal(t, skills.Files{"session/a": {Data: []byte("one\n")}, "origin.git/objects/info/packs": {}}.Write(home), nil)
	git(t, work, "init")
	git(t, work, "add", ".")
	git(t, work, "commit", "-m", "first")

	copied := t.TempDir()
	equal(t, copyWorkspace(t.Context(), work, copied, home), nil)
	equal(t, string(must(os.ReadFile(copied+"/.git/objects/info/alternates"))), "")
	equal(t, git(t, copied, "show", "HEAD:a"), "one\n")

	equal(t, os.WriteFile(work+"/.git/objects/info/alternates", []byte(home+"/origin.git/objects\n"), 0o600), nil)
	refused(t, copyWorkspace(t.Context(), work, t.TempDir(), home), refusal.ForbiddenPath, "borrows objects from amux's home")
}

func TestACopyHasALimit(t *testing.T) {
	t.Parallel()
	r, work := newRig(t, fake()), t.TempDir()
	equal(t, os.WriteFile(work+"/sparse", nil, 0o600), nil)
	equal(t, os.Truncate(work+"/sparse", maxCopyBytes+1), nil)
	_, err := r.tryStart(Spec{Task: true, CopyOf: "s0", Workspace: work})
	refused(t, err, refusal.TooLarge, "too much to copy")
	equal(t, r.launchFolders(), 0)
}
