package builtin

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"amux/runtime/agent/model"
	"amux/skills"
)

func useEditor(t *testing.T, f files, tool, arguments string) string {
	c := model.Call{Name: tool, Arguments: arguments}
	result, _ := run(t.Context(), f.editTools(), c)
	return result
}

func TestEditsChangeExactlyWhatWasAsked(t *testing.T) {
	f := newFiles(t, skills.Files{"run.sh": {Data: []byte("aaa b\n"), Executable: true}})
	for _, c := range [][5]string{
		{"write_file", `{"path": "new/deep/file", "content": "键"}`, "Wrote", "new/deep/file", "键"},
		{"write_file", `{"path": "run.sh"}`, "Error: content is missing", "run.sh", "aaa b\n"},
		{"write_file", `{"path": "fifo", "content": ""}`, "Error: fifo is not a regular file", "run.sh", "aaa b\n"},
		{"edit_file", `{"path": "run.sh", "old": "aa", "new": ""}`, "Error: run.sh contains old more than once", "run.sh", "aaa b\n"},
		{"edit_file", `{"path": "run.sh", "old": "c", "new": ""}`, "Error: run.sh does not contain old", "run.sh", "aaa b\n"},
		{"edit_file", `{"path": "run.sh", "old": "b"}`, "Error: old or new is missing", "run.sh", "aaa b\n"},
		{"edit_file", `{"path": "run.sh", "old": " b", "new": ""}`, "Edited", "run.sh", "aaa\n"},
		{"edit_file", `{"path": "logo.png", "old": "main", "new": ""}`, "Error: logo.png is not a text file", "logo.png", "\x00main"},
		{"edit_file", `{"path": "alias", "old": "main\nfunc", "new": "x\n\nfunc"}`, "Edited", "src/main.go", "package x\r\n\r\nfunc main() {}\r\n"},
	} {
		told := useEditor(t, f, c[0], c[1])
		if data, _ := os.ReadFile(f.workspace + "/" + c[3]); !strings.HasPrefix(told, c[2]) || string(data) != c[4] {
			t.Errorf("%s %s: told %q, and the file is %q", c[0], c[1], told, data)
		}
	}
	if info, err := os.Stat(f.workspace + "/run.sh"); err != nil || info.Mode()&0o100 == 0 {
		t.Errorf("run.sh is no longer executable: %v", err)
	}
}

func TestEditsStayInTheWorkspaceAndOutOfGit(t *testing.T) {
	f := newFiles(t, skills.Files{"repository/config": {Data: []byte("SECRET\n")}})
	if err := errors.Join(
		os.Symlink("repository", f.workspace+"/.git"), os.Symlink(".amux/made", f.workspace+"/dangling"),
		os.Link(f.workspace+"/../outside.txt", f.workspace+"/linked"),
	); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{
		"../outside.txt", "../made", f.workspace + "/../outside.txt", "out", "in/config.yaml", ".amux/new/made", "dangling",
		".git/config", ".git/hooks/made", "repository/config", "src/.GIT/config", "src/.git",
	} {
		for _, tool := range []string{"write_file", "edit_file"} {
			told := useEditor(t, f, tool, fmt.Sprintf(`{"path": %q, "content": "x", "old": "SECRET", "new": "x"}`, path))
			if !strings.HasPrefix(told, "Error: you may not write") {
				t.Errorf("%s %s: %s", tool, path, told)
			}
		}
	}
	useEditor(t, f, "write_file", `{"path": "linked", "content": "x"}`)
	if data, _ := os.ReadFile(f.workspace + "/../outside.txt"); string(data) != "SECRET\n" {
		t.Errorf("the file outside is %q", data)
	}
}
