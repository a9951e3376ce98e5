package harness

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"amux/testdata/standin/feishu"
)

const personUsage = "feishu WHO [in CHAT] [under ID|quoting ID] says|writes TEXT, sends TYPE JSON, attaches FILE, forwards ID..., chatters N, or clicks LABEL CARD"

// person plays someone in Feishu, whose open_id is ou_WHO. A chat whose name
// begins with "group" is one, and WHO is a bot if it begins with "bot".
func (t *tenant) person(s *script, who string, args []string) {
	chat, args := qualifier(args, "in", who)
	under, args := qualifier(args, "under", "")
	quoted, args := qualifier(args, "quoting", "")
	if len(args) < 2 {
		s.Fatalf("usage: %s", personUsage)
	}
	m := feishu.Message{
		Chat: "oc_" + chat, Group: strings.HasPrefix(chat, "group"), From: "ou_" + who, FromBot: strings.HasPrefix(who, "bot"), Parent: under + quoted,
	}
	switch verb := args[0]; {
	case verb == "says" || verb == "writes":
		m.Content, m.Mentions = withMentions(feishu.Text(strings.Join(args[1:], " ")))
	case verb == "sends" && len(args) == 3:
		m.Type = args[1]
		m.Content, m.Mentions = withMentions(s.text(args[2]))
	case verb == "attaches":
		m.Type, m.Content = "file", t.Attach(feishu.File{Name: args[1], Data: []byte(s.ReadFile(args[1]))})
	case verb == "forwards":
		m.Type, m.Content, m.Forwards = "merge_forward", "Merged and Forwarded Message", args[1:]
	case verb == "chatters":
		for n := range s.number(args[1]) {
			m.Content = feishu.Text(fmt.Sprintf("Remark %d.", n+1))
			t.Write(m, under != "")
		}
		return
	case verb == "clicks" && len(args) == 3:
		t.click(s, strings.TrimPrefix(m.From, "ou_nobody"), args[1], t.Message(args[2]))
		return
	default:
		s.Fatalf("usage: %s", personUsage)
	}
	m = t.Write(m, under != "")
	s.Setenv("message", m.ID)
	if args[0] != "writes" {
		t.push(s, t.Received(m))
	}
}

var atName = regexp.MustCompile(`\B@\pL+`)

// withMentions replaces each @NAME with a placeholder, as Feishu does.
func withMentions(content string) (_ string, mentions []feishu.Mention) {
	content = atName.ReplaceAllStringFunc(content, func(at string) string {
		if at == "@all" {
			return "@_all"
		}
		mentions = append(mentions, feishu.Mention{Key: fmt.Sprint("@_user_", len(mentions)+1), OpenID: "ou_" + at[1:], Name: at[1:]})
		return mentions[len(mentions)-1].Key
	})
	return content, mentions
}

// click presses the first button whose label, or label and command, match. It may be one that the card has since lost.
func (t *tenant) click(s *script, operator, label string, card feishu.Message) {
	buttons := slices.Concat(t.View(card).Buttons, t.buttons[card.ID])
	at := slices.IndexFunc(buttons, func(b feishu.Button) bool {
		return b.Label == label || strings.HasPrefix(fmt.Sprint(b.Label, ":", b.Value["command"]), label) && strings.Contains(label, ":")
	})
	if at < 0 {
		s.Fatalf("the card has no button %q among %v", label, buttons)
	}
	t.push(s, t.Click(card, buttons[at], operator))
}
