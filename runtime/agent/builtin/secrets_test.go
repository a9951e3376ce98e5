package builtin

import (
	"errors"
	"os"
	"strings"
	"testing"

	"amux/skills"
)

func secretFiles(text string) skills.Files {
	files := skills.Files{".env.example": {Data: []byte("sample " + strings.ToLower(text))}}
	for _, name := range []string{".env", "app/.ENV.local", "app/.env.e", ".env.d/keys", "conf/live"} {
		files[name] = skills.File{Data: []byte(text)}
	}
	return files
}

func TestAMembersToolsReadNoSecretFile(t *testing.T) {
	more := secretFiles("HUSH\n")
	more[".git/config"], more["app/kept"] = more[".env"], skills.File{Data: []byte("behind a link\n")}
	owner := newFiles(t, more)
	work := owner.workspace
	err := errors.Join(os.Symlink(".env", work+"/plain"), os.Symlink(".git", work+"/repo"), os.Symlink("conf/live", work+"/.env.live"),
		os.Symlink("kept", work+"/app/.env"), os.Symlink("app/.env", work+"/chain"))
	if err != nil {
		t.Fatal(err)
	}
	member := owner
	member.member = true
	for _, path := range []string{
		".env", "app/.ENV.local", ".env.d/keys", ".git/config", "plain", "repo/config", ".env.live", "conf/live", "app/.env", "chain", work + "/src/../.env",
	} {
		for tool, rest := range map[string]string{"read_file": "", "search_files": `, "pattern": "."`} {
			arguments := `{"path": "` + path + `"` + rest + `}`
			if owners, members := use(t, owner, tool, arguments), use(t, member, tool, arguments); strings.HasPrefix(owners, "Error") || !strings.HasPrefix(members, "Error") {
				t.Errorf("%s %s: the owner got %q, and the member %q", tool, path, owners, members)
			}
		}
		if _, err := member.edit(t.Context(), editInput{Path: path, Old: "HUSH", New: new("x")}); err == nil || strings.Contains(err.Error(), "contain") {
			t.Errorf("edit %s: got %v", path, err)
		}
	}
	if got := use(t, member, "search_files", `{"pattern": "(?i)hush"}`); got != ".env.example:1: sample hush\n" {
		t.Error(got)
	}
	if got := use(t, member, "list_files", `{"path": ".git"}`); !strings.Contains(got, "only an owner's turn") {
		t.Error(got)
	}
}

func TestAMembersDiffLeavesOutSecretFiles(t *testing.T) {
	r := newDiffRig(t)
	r.check(errors.Join(secretFiles("OLD\n").Write(r.workspace), os.Symlink("conf/live", r.workspace+"/.env.live")))
	r.git(r.workspace, "add", ".")
	r.git(r.workspace, "commit", "-m", "second")
	r.check(os.RemoveAll(r.workspace + "/app"))
	r.check(os.WriteFile(r.workspace+"/.env", []byte("NEW\n"), 0o600))
	r.check(os.WriteFile(r.workspace+"/.env.example", []byte("sample new\n"), 0o600))
	for _, revisions := range []string{"", "HEAD~1", "HEAD~1..HEAD"} {
		for _, r.member = range []bool{false, true} {
			got, err := r.diff(t.Context(), diffInput{Revisions: revisions})
			if err != nil || !strings.Contains(got, "+sample") || r.member == (strings.Contains(got, "OLD") || strings.Contains(got, "NEW")) {
				t.Errorf("%q, member is %v: got %v, %s", revisions, r.member, err, got)
			}
		}
	}
	blob := strings.TrimSpace(r.git(r.workspace, "rev-parse", "HEAD:.env"))
	for _, in := range []diffInput{{Path: ".env"}, {Revisions: blob, Path: ".env.example"}} {
		if got, err := r.diff(t.Context(), in); err == nil {
			t.Errorf("%+v: got %s", in, got)
		}
	}
}
