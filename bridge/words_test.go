package bridge

import (
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"amux/runtime/turn"
	"amux/skills"
)

func TestLanguageFollowsTheSender(t *testing.T) {
	r, sender := NewRouter(Services{}, English), turn.Sender{ID: "a"}
	for _, step := range []struct {
		text string
		want Language
	}{
		{"hello", English},
		{"让 local/reviewer 更关注 data race", Chinese},
		{"publish", Chinese},
		{"👍", Chinese},
		{"please explain what the word 锁 means in this prompt", English},
	} {
		if got := r.LanguageOf(sender, step.text); got != step.want {
			t.Errorf("after %q the language is %d", step.text, got)
		}
	}
}

// inspect visits the syntax of the files that match. The tests below read the
// source because Go cannot list a type's constants, or an interface's implementations.
func inspect(t *testing.T, pattern string, visit func(ast.Node)) {
	names, _ := filepath.Glob(pattern)
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			visit(node)
		}
	}
}

func TestEveryNoticeHasWordsInBothLanguages(t *testing.T) {
	declared := 0
	inspect(t, "../runtime/turn/*.go", func(node ast.Node) {
		if block, ok := node.(*ast.GenDecl); ok && block.Tok == token.CONST && types.ExprString(block.Specs[0].(*ast.ValueSpec).Type) == "Notice" {
			declared += len(block.Specs)
		}
	})
	if declared != len(notices) {
		t.Errorf("package turn declares %d notices, and %d have words", declared, len(notices))
	}
	for notice, words := range notices {
		for language, other := range map[Language]Language{English: Chinese, Chinese: English} {
			text := words.in(language)
			if got, ok := detect(text); ok && got == other || text == "" {
				t.Errorf("notice %d in language %d: %q", notice, language, text)
			}
		}
	}
}

func TestEveryPostHasWords(t *testing.T) {
	var posts, worded []string
	inspect(t, "../runtime/turn/*.go", func(node ast.Node) {
		if method, ok := node.(*ast.FuncDecl); ok && method.Name.Name == "post" {
			posts = append(posts, "turn."+types.ExprString(method.Recv.List[0].Type))
		}
	})
	inspect(t, "posts.go", func(node ast.Node) {
		if clause, ok := node.(*ast.CaseClause); ok {
			for _, kind := range clause.List {
				worded = append(worded, types.ExprString(kind))
			}
		}
	})
	if len(posts) == 0 {
		t.Fatal("found no kinds of post")
	}
	for _, post := range posts {
		if !slices.Contains(worded, post) {
			t.Errorf("eventFor has no case for %s", post)
		}
	}
}

type recordingChat struct{ texts []string }

func (c *recordingChat) Show(_ context.Context, e Event) (time.Time, error) {
	c.texts = append(c.texts, e.Text)
	return time.Now(), nil
}

func TestAPostThatCannotBeShownFailsWithoutAPanic(t *testing.T) {
	type unknown struct{ turn.Post }
	for _, post := range []turn.Post{turn.Notice(-1), unknown{}, nil} {
		chat := new(recordingChat)
		if _, err := (renderer{chat: chat}).Post(t.Context(), post); err == nil || len(chat.texts) != 1 || !strings.Contains(chat.texts[0], "no wording") {
			t.Errorf("%#v gave %v, and the chat got %q", post, err, chat.texts)
		}
	}
	if _, err := (renderer{chat: atTerminal{}}).Post(t.Context(), turn.Stopped); err == nil {
		t.Error("a post to a chat that panics counts as delivered")
	}
}

type atTerminal struct{ Terminal }

func TestCommandsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string][]string{
		"/publish":                           {"/publish"},
		" ／Publish\r\n":                      {"/publish"},
		"、status":                            {"/status"},
		"､Detach local/a":                    {"/detach", "local/a"},
		"、redis 也要看":                         nil,
		"/restart":                           {"/restart", ""},
		"/apply  local/a\u3000my fix.patch ": {"/apply", "local/a", "my fix.patch"},
		"/publish if the tests pass":         {"refused"},
		"/apply local/a":                     {"refused"},
		"/pubish":                            {"refused"},
		"/etc/hosts looks wrong":             nil,
		"say /publish":                       nil,
	} {
		var got []string
		if word, rest, ok := splitCommand(text); ok {
			c := &call{renderer: renderer{chat: atTerminal{}}}
			found, err := c.parse(word, rest)
			if got = append([]string{found.name}, c.arguments...); err != nil {
				got = []string{"refused"}
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q is read as %q, want %q", text, got, want)
		}
	}
	if _, err := new(call).parse("/apply", "local/a /etc/passwd"); err == nil {
		t.Error("/apply reads this machine's files for a chat that is not its terminal")
	}
}

func TestAnExpertTypedWithAChineseKeyboard(t *testing.T) {
	for _, typed := range []string{"local、dba", "local／dba"} {
		if ref, err := (&call{arguments: []string{typed}}).name(); err != nil || ref != "local/dba" {
			t.Errorf("%s is read as %s, %v", typed, ref, err)
		}
	}
}

func TestManyWarningsOfOneKindShareALine(t *testing.T) {
	var p turn.Preview
	for code, paths := range map[skills.WarningCode]string{"few": "ab", "several": "abcd", "many": "abcdefghijkl"} {
		for path := range strings.SplitSeq(paths, "") {
			p.Warnings = append(p.Warnings, skills.Warning{Code: code, Path: path, Message: "look"})
		}
	}
	want := []string{
		"Warning (few): a: look", "Warning (few): b: look",
		"Warning (many): a, b, c, d, e, f, g, h, i, j and 2 more: look", "Warning (several): a, b, c, d: look",
	}
	if got := slices.Sorted(slices.Values(English.Warnings(p))); !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}
