package bridge

import (
	"slices"
	"strings"
	"testing"

	"amux/runtime/turn"
)

func TestLanguageFollowsTheSender(t *testing.T) {
	r, sender := NewRouter(nil, nil, English), turn.Sender{ID: "a"}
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

func TestEveryNoticeHasWordsInBothLanguages(t *testing.T) {
	for notice := turn.Stopped; notice <= turn.EmptyReply; notice++ {
		for language, other := range map[Language]Language{English: Chinese, Chinese: English} {
			text := voice{Language: language}.fixed(notice)
			if got, ok := detect(text); ok && got == other || strings.Contains(text, "%!") {
				t.Errorf("notice %d in language %d: %q", notice, language, text)
			}
		}
	}
}

type atTerminal struct{ Terminal }

func TestCommandsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string][]string{
		"/publish":                           {"/publish"},
		" ／Publish\r\n":                      {"/publish"},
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
			c := &call{voice: voice{chat: atTerminal{}}}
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
