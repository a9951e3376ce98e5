package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"amux/gitops/guarded"
)

// newRepository makes the workspace a repository with secrets, in which each secret file says hush.
func newRepository(t *testing.T) *rig {
	r := newRig(t)
	for _, name := range []string{".git/config", ".git/hooks/README", ".env", "app/.ENV.local", "lib/.git/config", "conf/live", "sub/store/config"} {
		r.write(r.work+"/"+name, "hush\n")
	}
	r.write(r.work+"/.env.example", "sample\n")
	r.write(r.work+"/sub/.git", "gitdir: store\n")
	r.must(os.Symlink("conf/live", r.work+"/.env.live"))
	return r
}

// under runs a script, and returns all that it printed and whether it succeeded.
func (r *rig) under(on system, guard Guard, script string) (string, bool) {
	c := r.sh(script)
	c.Guard, c.Guard.Folders = guard, []string{r.work}
	r.Config.Required = new(on.abi > 0)
	cmd, err := r.command(r.Context(), c, on)
	r.must(err)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

// wantStopped runs each script with no sandbox, where it must work, and then under the oldest ABI and the kernel's.
func wantStopped(t *testing.T, guard Guard, scripts ...string) {
	for _, script := range scripts {
		for _, abi := range slices.Compact([]int{0, 1, thisSystem().abi}) {
			if out, ok := newRepository(t).under(system{abi}, guard, script); ok != (abi == 0) || abi > 0 && strings.Contains(out, "hush") {
				t.Errorf("ABI %d: %s: succeeded is %v: %s", abi, script, ok, out)
			}
		}
	}
}

func TestNoGitFolderIsChanged(t *testing.T) {
	wantStopped(t, Guard{ProtectGit: true},
		"echo x >.git/hooks/pre-commit", "echo x >>.git/config", "echo x >lib/.git/config", "echo x >sub/.git", "echo x >sub/store/config",
		"mv .git old", "mv sub/store sub/old", "mv notes .git/config", "rm .git/config", "chmod +x .git/hooks/README", "mkdir .git/info",
		"mkdir app/.git", "mkdir app/.GIT", "echo gitdir: x >app/.git", "ln -s ../conf app/.git", "mkfifo .git/commondir",
		"ln .git/config twin", "ln notes .git/hooks/pre-push", "ln -s .git/hooks/new link && echo x >link", "cd .git/hooks && echo x >new",
		"exec 3<.git/config && echo x >/dev/fd/3", "echo x >/proc/self/cwd/.git/config",
		`mkdir -p "$HOME/made/.git" && mv "$HOME/made" .`, `mv lib "$HOME"`,
	)
}

func TestNoHookOutsideTheGitFolderIsChanged(t *testing.T) {
	for script, want := range map[string]bool{
		"echo x >.husky/pre-commit": false, "echo x >.husky/_/h": false, "mv .husky old": false, "echo x >team.gitconfig": false,
		"echo x >tools/check": false, "mv tools old": false, "ln tools/check twin": false, "mkdir lib/hooks": false,
		"cat .husky/_/h tools/check": true, "echo x >tools/other": true, "echo x >lib/other": true,
	} {
		r := newRepository(t)
		r.write(r.work+"/.git/config", "[core]\n\thooksPath = .husky/_\n[include]\n\tpath = ../team.gitconfig\n")
		r.write(r.work+"/lib/.git/config", "[core]\n\thooksPath = hooks\n")
		r.write(r.work+"/.husky/_/h", "")
		r.write(r.work+"/tools/check", "")
		r.must(os.Symlink("../../tools/check", r.work+"/.git/hooks/pre-push"))
		if out, ok := r.under(thisSystem(), Guard{ProtectGit: true, HideSecrets: true}, script); ok != want {
			t.Errorf("%s: succeeded is %v: %s", script, ok, out)
		}
	}
}

func TestNoHookThatTheUsersOwnSettingsNameIsChanged(t *testing.T) {
	for script, want := range map[string]bool{
		"mkdir .githooks": false, "mkdir lib/.githooks": false, "echo x >conf/hooks/pre-push": false, "echo x >conf/more": false,
		"mkdir app/.githooks": true, "echo x >conf/other": true,
	} {
		r, home := newRepository(t), t.TempDir()
		t.Setenv("HOME", home)
		r.write(home+"/.gitconfig", "[core]\n\thooksPath = .githooks\n[include]\n\tpath = "+r.work+"/conf/more\n")
		r.write(r.work+"/conf/more", "[core]\n\thooksPath = "+r.work+"/conf/hooks\n")
		r.write(r.work+"/conf/hooks/README", "")
		if out, ok := r.under(thisSystem(), Guard{ProtectGit: true}, script); ok != want {
			t.Errorf("%s: succeeded is %v: %s", script, ok, out)
		}
	}
}

func TestNoSecretIsRead(t *testing.T) {
	wantStopped(t, Guard{HideSecrets: true},
		"cat .env", "cat app/.ENV.local", "cat .git/config", "ls .git", "cat lib/.git/config", "cat sub/store/config", "cat .env.live", "cat conf/live",
		"ln -s .env link && cat link", "ln -s .git link && cat link/config", "ln .env twin", "mv .env plain", "mv conf other", "echo x >.env",
		"cat /proc/self/cwd/.env", "cat /proc/thread-self/root$PWD/.env", "cd .git && cat config", `mv app "$HOME" && cat "$HOME/app/.ENV.local"`,
		"cat /proc/$PPID/maps", "ls /proc/$PPID/fd/",
	)
}

// The broker stands in for the kernel, so a script must give the same output with it as without.
func TestOrdinaryWorkIsUnchanged(t *testing.T) {
	scripts := map[string]string{
		"cat .env.example notes; echo new >made; mv made moved; mkdir -p a/b/; mv app lib a/b; rm moved; rmdir a/b/../b/. a/; ls -A . a/b":           "sh",
		`printf '#!/bin/sh\necho ran\n' >tool; chmod +x tool; touch -t 200101010000 tool; cp -p tool twin; ./twin; stat -c '%a %Y' twin`:             "sh",
		"umask 027; echo >f; mkdir d; mkfifo p; stat -c %a f d p; echo through >p & cat p; wait; chown $(id -u) f; ln f g; stat -c %h g":             "sh",
		"ln -s new link; echo a >link; cat new; touch -h -d @5 link; stat -c %Y link; set -C; echo b >new; ln -s loop loop; cat loop":                "sh",
		"echo in | cat /dev/stdin; echo err >/dev/stderr; head -1 /proc/self/status; cat notes/ lost/x; echo >lost/; ln -s app l; ls l/":             "sh",
		`mkdir -p "$TMPDIR/d/e"; i=$(stat -c %i "$TMPDIR/d"); mv "$TMPDIR/d" .; test $i = $(stat -c %i d); tar cf - d | tar xpvf - -C conf`:          "tar",
		`cd; git init -q -b main r; cd r; echo >.env; git add .; git -c user.name=a -c user.email=a@localhost commit -qm a; git gc -q; git ls-files`: "git",
		`python3 -c 'import os, shutil, tempfile; tempfile.TemporaryFile(dir=".").write(b"x"); shutil.copy2("notes", "n"); os.utime("n", ns=(1, 2))
os.truncate("n", 2); os.fchmod(os.memfd_create("m"), 0o600); print(os.stat("n").st_mtime_ns > 2, open("n").read())
os.setxattr("n", "user.a", b"b"); print(os.getxattr("n", "user.a")); os.removexattr("n", "user.a"); print(os.listxattr("n"))'`: "python3",
		`node -e 'const f = require("fs/promises"); Promise.all([...Array(200).keys()].map(async i => {
await f.writeFile("t" + i, "x", {flag: "wx"}); await f.rename("t" + i, "u" + i); return f.readFile("u" + i) })).then(all => console.log(all.join("")))'`: "node",
	}
	for script, program := range scripts {
		control := newRepository(t)
		if _, err := exec.LookPath(program); err != nil {
			continue
		}
		want, _ := control.under(system{}, Guard{}, script)
		for _, guard := range []Guard{{}, {ProtectGit: true}, {HideSecrets: true}} {
			if got, _ := newRepository(t).under(thisSystem(), guard, script); got != want || got == "" {
				t.Errorf("%+v: %s:\ngot %q\nwant %q", guard, script, got, want)
			}
		}
	}
}

func TestALinkThatChangesMeanwhileLeadsToNoSecret(t *testing.T) {
	const script = `(while :; do ln -sfn notes link; ln -sfn .env link; done) 2>/dev/null & until test -e link; do :; done
cat $(yes link | head -n 3000) 2>/dev/null | sort -u; cat notes`
	if out, _ := newRepository(t).under(thisSystem(), Guard{HideSecrets: true}, script); strings.Contains(out, "hush") || !strings.Contains(out, "mine") {
		t.Error(out)
	}
}

func TestSeatbeltGuardsTheSameNames(t *testing.T) {
	folder := guarded.Folder{Env: true}
	pattern := namesPattern(folder)
	for _, name := range []string{".git", ".Git", ".gitignore", ".env", ".ENV.local", ".env.Example", ".env.exam", ".env.examples", ".envoy"} {
		for _, path := range []string{"/w/" + name, "/w/" + name + "/file"} {
			if got := regexp.MustCompile(pattern).MatchString(path); got != folder.Guards(name) {
				t.Errorf("%s: got %v", path, got)
			}
		}
	}
	args := policy{write: []string{"/w"}, guarded: []string{"/w"}, hideSecrets: true}.seatbelt()
	want := fmt.Sprintf(`(deny file-write* file-read-data file-map-executable (require-all (subpath (param "PATH1")) (regex #"%s")))`, pattern)
	if profile := args[len(args)-2]; strings.Index(profile, want) < strings.LastIndex(profile, "(allow") {
		t.Error(profile)
	}
}
