package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"amux/gitops/internal/disk"
	"amux/gitops/refusal"
	"amux/skills"
)

func TestParseAddress(t *testing.T) {
	t.Chdir("/")
	for typed, want := range map[string]string{
		"https://me:s3cret@example.com/a/kit.git": "https://example.com/a/kit.git",
		"https://s3cret@example.com/kit":          "https://example.com/kit",
		"ssh://git:s3cret@example.com:2222/kit":   "ssh://git@example.com:2222/kit",
		"git@example.com:a/kit.git":               "git@example.com:a/kit.git",
		"file:///srv/my kit/.git/":                "file:///srv/my%20kit/.git/",
		"my kit/":                                 "/my kit",
		"--upload-pack=x":                         "/--upload-pack=x",

		"":                                     "",
		"ext::true":                            "",
		"fd::3":                                "",
		"-option:kit":                          "",
		"example.com:-option":                  "",
		"ssh://-option/kit":                    "",
		"ssh://-option@example.com/kit":        "",
		"helper://example.com/kit":             "",
		"me:s3cret@example.com:kit":            "",
		"https://me:s3cret@example.com:x/kit":  "",
		"https://me:s3cret%0a@example.com/kit": "",
		"https://example.com/kit?token=s3cret": "",
		"kit\nAmux-Origin: x":                  "",
	} {
		address, err := ParseAddress(typed)
		if address.String() != want || (err != nil) != (want == "") || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%q gives %q, %v", typed, address, err)
		}
		if again, _ := ParseAddress(want); again.String() != want {
			t.Errorf("%q is read back as %q", want, again)
		}
		if name := address.repositoryName(); strings.Contains(want, "kit") && !strings.HasSuffix(name, "kit") {
			t.Errorf("%q is named %q", typed, name)
		}
	}
}

// sourceRepository makes dir/kit/.git, which holds one Skill.
func sourceRepository(t *testing.T, dir string) {
	t.Helper()
	kit := filepath.Join(dir, "kit")
	if err := (skills.Files{"SKILL.md": {Data: []byte("---\ndescription: A kit.\n---\n")}}).Write(kit); err != nil {
		t.Fatal(err)
	}
	command := exec.Command("sh", "-c",
		"git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm Kit && git update-server-info")
	command.Dir = kit
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestFetchingAPrivateRepository(t *testing.T) {
	dir := t.TempDir()
	for name, value := range map[string]string{"HOME": dir, "XDG_CONFIG_HOME": dir,
		"GIT_CONFIG_NOSYSTEM": "1", "GIT_ASKPASS": "", "SSH_ASKPASS": "", "no_proxy": "*"} {
		t.Setenv(name, value)
	}
	sourceRepository(t, dir)
	program, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	routes, reached := http.NewServeMux(), make(chan struct{})
	routes.Handle("/smart/", &cgi.Handler{Path: program, Args: []string{"http-backend"},
		Root: "/smart", Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}})
	routes.Handle("/plain/", http.StripPrefix("/plain", http.FileServer(http.Dir(dir))))
	routes.HandleFunc("/silent/", func(_ http.ResponseWriter, r *http.Request) { close(reached); <-r.Context().Done() })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user == "me" && password == "s3cret" {
			routes.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="kit"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	home := t.TempDir()
	fetch := func(ctx context.Context, typed string) error {
		address, err := ParseAddress(typed)
		if err == nil {
			_, err = Fetch(ctx, home, Request{From: address, Only: []skills.Name{"kit"}})
		}
		return err
	}
	at := func(login, path string) string { return strings.Replace(server.URL, "://", "://"+login, 1) + path }

	for _, login := range []string{"", "me:hidden@", "hidden@"} {
		if err := fetch(t.Context(), at(login, "/smart/kit")); !refusal.Is(err, refusal.NotFound) ||
			strings.Contains(err.Error(), "hidden") {
			t.Errorf("with the login %q: %v", login, err)
		}
	}
	for _, typed := range []string{at("me:s3cret@", "/smart/kit"), at("me:s3cret@", "/plain/kit/.git")} {
		if err := fetch(t.Context(), typed); err != nil {
			t.Errorf("%s: %v", typed, err)
		}
	}

	// The user's own credential helper, and their own ssh.
	err = skills.Files{
		".gitconfig":       {Data: []byte("[credential]\nhelper = store\n[ssh]\nvariant = simple\n")},
		".git-credentials": {Data: []byte(at("me:s3cret@", "\n"))},
		"ssh":              {Data: []byte("#!/bin/sh\ncd && exec sh -c \"$2\"\n"), Executable: true},
	}.Write(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_SSH_COMMAND", filepath.Join(dir, "ssh"))
	for _, typed := range []string{at("", "/smart/kit"), at("me@", "/smart/kit"), "git@localhost:kit"} {
		if err := fetch(t.Context(), typed); err != nil {
			t.Errorf("%s: %v", typed, err)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { <-reached; cancel() }()
	if err := fetch(ctx, at("", "/silent/kit")); !errors.Is(err, context.Canceled) {
		t.Errorf("a fetch that is stopped: %v", err)
	}
	if left, _ := os.ReadDir(disk.Scratch{Home: home}.Dir()); len(left) > 0 {
		t.Errorf("the clones are still there: %v", left)
	}
}

func TestParseSource(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	for _, name := range []string{"here/c#", "repo/.git"} {
		if err := os.MkdirAll(name, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	const kit, padded = "https://github.com/acme/kit", " www.github.com/acme/kit "
	for typed, want := range map[string]string{ // the address, and then the page
		kit + "/tree/fix/maps/skills/my%20maps/":  kit + " fix/maps/skills/my maps",
		kit + "/blob/main/agents/a.md?plain=1#L3": kit + " main/agents/a.md",
		kit + "?tab=readme-ov-file#install":       kit,
		kit + "/commit/0a1b2c3#diff-9":            kit + " 0a1b2c3",
		kit + "/commits/main/":                    kit + " main",
		"~/repo#main":                             "file://" + dir + "/repo#main",
		kit + "#readme":                           kit,
		kit + ".git#fix/maps":                     kit + ".git#fix/maps",
		padded:                                    kit,
		"acme/kit#v1.2":                           kit + "#v1.2",
		"https://me:s3cret@github.com/acme/kit?token=s3cret":       kit,
		"https://raw.githubusercontent.com/acme/kit/main/a.md":     kit + " main/a.md",
		"https://example.com/a/b/kit/-/tree/main/x?ref_type=heads": "https://example.com/a/b/kit main/x",
		"https://example.com/a/kit/src/branch/main/x":              "https://example.com/a/kit main/x",
		"https://bitbucket.org/a/kit/src/main/x":                   "https://bitbucket.org/a/kit main/x",
		"https://example.com/srv/git/tree/kit.git":                 "https://example.com/srv/git/tree/kit.git",
		"git@example.com:a/kit.git#refs/tags/v1":                   "git@example.com:a/kit.git#v1",
		"repo#main":                                                "file://" + dir + "/repo#main",
		"here/c#":                                                  dir + "/here/c#",
		"here/mistyped":                                            dir + "/here/mistyped",
		"./acme/kit":                                               dir + "/acme/kit",
		"agents/a.md":                                              dir + "/agents/a.md",
		"local/dba":                                                dir + "/local/dba",

		"here#main": "", kit + "#--upload-pack=x": "", kit + "#a..b": "",
		kit + "/archive/refs/heads/main.zip": "", "ext::true#main": "",
		kit + "/pull/3/files": "", "https://example.com/a/kit/-/merge_requests/3": "",
	} {
		a, err := Parse(typed)
		if got := strings.TrimSpace(a.String() + " " + a.page); got != want ||
			(err != nil) != (want == "") || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%q gives %q, %v", typed, got, err)
		}
		if again, _ := Parse(a.String()); again.String() != a.String() {
			t.Errorf("%q is read back as %q", a, again)
		}
	}
}

func TestSplitPage(t *testing.T) {
	for page, want := range map[string]string{
		"fix/maps/skills": "fix/maps skills", "fix/other": "fix other", "fix/mapsx": "fix mapsx",
		"refs/heads/fix/maps": "fix/maps ", "0a1b2c3/x/y": "0a1b2c3 x/y",
	} {
		if ref, inside := splitPage(page, []string{"fix/maps", "fix", "main"}); ref+" "+inside != want {
			t.Errorf("%s is %q in %q", page, inside, ref)
		}
	}
}
