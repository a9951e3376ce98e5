package harness

import (
	"encoding/json"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"

	"amux/testdata/standin/slack"
)

const slackPersonUsage = "slack WHO [in CHANNEL] [under TS] [with JSON] says|writes TEXT, attaches FILE [TEXT], stores FILE, chatters N, or clicks LABEL TS"

// person plays someone in Slack. Their id is U and WHO in capitals, that of their direct messages D and WHO, and a channel's C and its name.
func (w *workspace) person(s *script, who string, args []string) {
	channel, args := qualifier(args, "in", "")
	thread, args := qualifier(args, "under", "")
	fields, args := qualifier(args, "with", "{}")
	if len(args) < 2 {
		s.Fatalf("usage: %s", slackPersonUsage)
	}
	m := slack.Message{Channel: "D" + strings.ToUpper(who), Thread: thread, User: "U" + strings.ToUpper(who)}
	if channel != "" {
		m.Channel = "C" + strings.ToUpper(channel)
	}
	switch verb := args[0]; {
	case verb == "says" || verb == "writes":
		m.Text = mrkdwn(args[1:])
	case verb == "attaches":
		m.Text, m.File = mrkdwn(args[2:]), w.Attach(slack.File{Name: args[1], Type: mime.TypeByExtension(path.Ext(args[1])), Data: []byte(s.ReadFile(args[1]))})
	case verb == "stores":
		file := w.Describe(w.Attach(slack.File{Name: args[1], Data: []byte(s.ReadFile(args[1]))}))
		s.Setenv("file", file["id"].(string))
		return
	case verb == "chatters":
		for n := range s.number(args[1]) {
			m.Text = fmt.Sprintf("Remark %d.", n+1)
			w.Write(m)
		}
		return
	case verb == "clicks" && len(args) == 3:
		w.click(s, m.User, args[1], w.Message(args[2]))
		return
	default:
		s.Fatalf("usage: %s", slackPersonUsage)
	}
	s.Check(json.Unmarshal([]byte(fields), &m.Extra))
	m = w.Write(m)
	s.Setenv("message", m.TS)
	if args[0] == "writes" {
		return
	}
	for _, event := range w.Events(m) {
		s.Check(json.Unmarshal([]byte(fields), &event))
		acknowledged(s, w.Push(event, 0))
	}
}

// mrkdwn writes words as Slack's client does, with each @NAME as a mention.
func mrkdwn(words []string) string {
	text := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(strings.Join(words, " "))
	return atName.ReplaceAllStringFunc(text, func(at string) string {
		if at == "@here" || at == "@channel" {
			return "<!" + at[1:] + ">"
		}
		return "<@U" + strings.ToUpper(at[1:]) + ">"
	})
}

// click presses the first button with this LABEL, or LABEL:COMMAND. It may be one that the post has since lost.
func (w *workspace) click(s *script, user, wanted string, post slack.Message) {
	label, command, _ := strings.Cut(wanted, ":")
	buttons := slices.Concat(post.View.Buttons, w.buttons[post.TS])
	at := slices.IndexFunc(buttons, func(b slack.Button) bool { return b.Label == label && strings.Contains(b.Value, command) })
	if at < 0 {
		s.Fatalf("the post has no button %q among %v", wanted, buttons)
	}
	acknowledged(s, w.Click(user, post, buttons[at]))
}
