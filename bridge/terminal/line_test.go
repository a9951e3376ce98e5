package terminal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEditing(t *testing.T) {
	const left, right = "\x1b[D", "\x1bOC"
	for typed, want := range map[string]string{
		"确认发布" + left + left + "\x7f":                "确|发布",
		"a👩\u200d💻\x7f":                              "a|",
		"e\u0301b\x01" + right + "\x1b[3~":           "e\u0301|",
		"one two  \x17":                              "one |",
		"one two three\x1bb\x1bb\x1b[1;5C\x0b":       "one two|",
		"one two" + left + "\x15":                    "|o",
		"\x7f" + left + right + "\x1b[15~\x1bxa":     "xa|",
		"a\x1b\rb":                                   "a\nb|",
		pasteStart + "a\r\n中\r\x03" + pasteEnd + "c": "a\n中\n\x03c|",
	} {
		for _, step := range []int{1, len(typed)} {
			var d keyDecoder
			var l line
			for i := 0; i < len(typed); i += step {
				for _, k := range d.decode([]byte(typed[i : i+step])) {
					l.edit(k)
				}
			}
			equal(t, l.before+"|"+l.after, want)
		}
	}
}

func TestTheCursorCountsCells(t *testing.T) {
	for text, want := range map[string]position{
		"|":          {0, 2},
		"确认|发布":      {0, 6},
		"一二三|四五":     {1, 2},
		"一二三四|五":     {1, 4},
		"a\n\nb|":    {2, 3},
		"a|\nb":      {0, 3},
		"a\t|":       {0, 8},
		"\x1b|":      {1, 3},
		"e\u0301😀|x": {0, 5},
	} {
		before, after, _ := strings.Cut(text, "|")
		if _, got := (&line{before: before, after: after}).layOut(10); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestHistoryIsCutAndSurvivesATornLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	check(t, os.WriteFile(path, []byte("{\"form\n"), 0o600))
	var h history
	check(t, h.load(path))
	for n := range 2*historyLength + 1 {
		check(t, h.add(fmt.Sprint("line\n", n)))
	}
	for range 2 {
		h = history{}
		check(t, h.load(path))
	}
	equal(t, len(h.entries), historyLength)
	equal(t, h.step(1, "draft"), fmt.Sprint("line\n", 2*historyLength))
	equal(t, h.step(-1, ""), "draft")
}

func TestHistoryStoresNoLogin(t *testing.T) {
	const follow = "/follow local/scout https://me:s3cret@example.com/kit.git"
	path := filepath.Join(t.TempDir(), "history")
	var h, next history
	check(t, h.load(path))
	check(t, h.add("hello"))
	check(t, h.add(follow))
	equal(t, h.step(1, ""), follow)
	check(t, next.load(path))
	equal(t, next.step(1, ""), "hello")
}

func TestANewerHistoryIsLeftAlone(t *testing.T) {
	const newer = `{"format":2}` + "\n"
	path := filepath.Join(t.TempDir(), "history")
	check(t, os.WriteFile(path, []byte(newer), 0o600))
	var h history
	if err := h.load(path); err == nil || !strings.Contains(err.Error(), "newer amux") {
		t.Fatalf("got %v", err)
	}
	check(t, h.add("hello"))
	stored, err := os.ReadFile(path)
	check(t, err)
	equal(t, string(stored), newer)
}
