package builtin

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"amux/runtime/agent/model"
	"amux/skills"
)

// newFiles makes a workspace that holds amux's home, and has a neighbour.
func newFiles(t *testing.T, more skills.Files) files {
	top := t.TempDir()
	f := files{workspace: top + "/work", home: top + "/work/.amux", skills: top + "/work/.amux/launch/skills"}
	err := errors.Join(
		skills.Files{
			"outside.txt":                                 {Data: []byte("SECRET\n")},
			"work/.amux/config.yaml":                      {Data: []byte("SECRET\n")},
			"work/.amux/own/notes.txt":                    {Data: []byte("my notes\n")},
			"work/.amux/launch/skills/locks/SKILL.md":     {Data: []byte("Lock well.\n")},
			"work/.amux/launch/skills/locks/ref/order.md": {Data: []byte("One order.\n")},
			"work/src/main.go":                            {Data: []byte("package main\r\nfunc main() {}\r\n")},
			"work/logo.png":                               {Data: []byte("\x00main")},
		}.Write(top),
		more.Write(f.workspace),
		os.Symlink("../outside.txt", f.workspace+"/out"),
		os.Symlink(".amux", f.workspace+"/in"),
		os.Symlink("src/main.go", f.workspace+"/alias"),
		syscall.Mkfifo(f.workspace+"/fifo", 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func use(t *testing.T, f files, tool, arguments string) string {
	c := model.Call{Name: tool, Arguments: arguments}
	result, _ := run(t.Context(), f.tools(), c)
	return result
}

func TestFileTools(t *testing.T) {
	f := newFiles(t, nil)
	for _, c := range [][3]string{
		{"list_files", `{}`, "alias\nfifo\nin\nlogo.png\nout\nsrc/\n"},
		{"list_files", `{"skill": "locks", "recursive": true}`, "SKILL.md\nref/\nref/order.md\n"},
		{"load_skill", `{"name": "locks"}`, "Lock well.\n"},
		{"read_file", `{"skill": "locks", "path": "ref/order.md"}`, "One order.\n"},
		{"read_file", `{"skill": "locks", "path": "${CLAUDE_SKILL_DIR}/ref/order.md"}`, "One order.\n"},
		{"read_file", `{"path": "{baseDir}/ref/order.md"}`, "One order.\n"},
		{"read_file", `{"path": "{baseDir}/src/main.go"}`, `Error: "{baseDir}/src/main.go" is in the folder of a Skill; give that Skill's name as skill`},
		{"read_file", `{"path": "alias", "offset": 14}`, "func main() {}\r\n"},
		{"read_file", `{"path": "logo.png"}`, "Error: logo.png is not a text file"},
		{"read_file", `{"path": "fifo"}`, "Error: fifo is not a regular file; list_files shows a folder"},
		{"search_files", `{"pattern": "main|SECRET"}`, "src/main.go:1: package main\nsrc/main.go:2: func main() {}\n"},
		{"search_files", `{"pattern": "main", "glob": "**/*.md"}`, "(nothing found)"},
		{"search_files", `{"pattern": ".", "path": "fifo"}`, "(nothing found)"},
	} {
		if got := use(t, f, c[0], c[1]); got != c[2] {
			t.Errorf("%s %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestFileToolsAreConfined(t *testing.T) {
	f := newFiles(t, nil)
	refuses := func(f files, path, skill string) {
		for _, tool := range []string{"read_file", "list_files", "search_files"} {
			got := use(t, f, tool, fmt.Sprintf(`{"path": %q, "skill": %q, "pattern": "."}`, path, skill))
			if !strings.HasPrefix(got, "Error: ") || strings.Contains(got, "SECRET") {
				t.Errorf("%s of %q in %q: got %q", tool, path, skill, got)
			}
		}
	}
	for _, path := range []string{"..", "../outside.txt", "out", ".amux", ".amux/config.yaml", "in", "in/config.yaml", "src/../.amux/own", f.home + "/config.yaml"} {
		refuses(f, path, "")
	}
	refuses(f, "../../../config.yaml", "locks")
	refuses(f, "config.yaml", "../..")
	refuses(f, "{baseDir}/../../../config.yaml", "")
	refuses(f, "{baseDir}/../../../config.yaml", "locks")

	f.workspace = f.home
	refuses(f, "config.yaml", "")
	f.workspace = filepath.Join(f.home, "own")
	refuses(f, "../config.yaml", "")
	if got := use(t, f, "read_file", `{"path": "notes.txt"}`); got != "my notes\n" {
		t.Errorf("a workspace under the home: got %q", got)
	}
}

func TestPagesAddUpToTheWhole(t *testing.T) {
	line := strings.Repeat("行", 50) + "\n"
	var found strings.Builder
	for number := range 500 {
		fmt.Fprintf(&found, "lines:%d: %s", number+1, line)
	}
	text, matches := strings.Repeat(line, 500), found.String()
	oneLine := strings.Repeat("字", 30_000)
	f := newFiles(t, skills.Files{"lines": {Data: []byte(text)}, "line": {Data: []byte(oneLine)}})
	more := regexp.MustCompile(`(?:\n\(There is more: call read_file|\(There is more: call again).* offset (\d+)\.\)$`)
	for _, c := range [][3]string{{"read_file", "lines", text}, {"read_file", "line", oneLine}, {"search_files", "lines", matches}} {
		whole := ""
		for next := []string{"", "0"}; next != nil; {
			page := use(t, f, c[0], fmt.Sprintf(`{"path": %q, "pattern": "行", "offset": %s}`, c[1], next[1]))
			if len(page) > 40_000 || !utf8.ValidString(page) {
				t.Fatalf("%s %s: a bad page of %d bytes", c[0], c[1], len(page))
			}
			whole, next = whole+more.ReplaceAllString(page, ""), more.FindStringSubmatch(page)
		}
		if whole != c[2] {
			t.Errorf("%s %s: got %d bytes, want %d", c[0], c[1], len(whole), len(c[2]))
		}
	}
}

func TestALongDiffComesInPages(t *testing.T) {
	f := newFiles(t, skills.Files{"lines": {Data: []byte(strings.Repeat("行行行行行行行行行行\n", 4000))}})
	if out, err := exec.Command("sh", "-c", `cd "$0" && git init && git add lines`, f.workspace).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	more, lines := regexp.MustCompile(`call git_diff again with offset (\d+)\.\)$`), 0
	for next := []string{"", "0"}; next != nil; {
		page := use(t, f, "git_diff", `{"offset": `+next[1]+`}`)
		if len(page) > 40_000 {
			t.Fatalf("a page of %d bytes", len(page))
		}
		lines, next = lines+strings.Count(page, "+行行行行行行行行行行\n"), more.FindStringSubmatch(page)
	}
	if lines != 4000 {
		t.Errorf("got %d lines, want 4000", lines)
	}
}
