package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"amux/testdata/standin/slack"
)

func init() {
	register("slack ACTION [ARG...]", 1, func(s *script, args []string) {
		switch w, act := state[workspace](s), workspaceActions[args[0]]; {
		case args[0] == "start":
			w.start(s)
			w.addBot(s, args[1:])
		case args[0] == "exists":
			w.start(s)
		case w.Server == nil:
			s.Fatalf("no Slack is running: say slack start")
		case act != nil:
			act(s, w, args[1:])
		default:
			w.person(s, args[0], args[1:])
		}
	})
}

// A workspace is a stand-in Slack with one bot.
type workspace struct {
	*slack.Server
	buttons map[string][]slack.Button // of each post that the script has taken, as they were then
}

func (w *workspace) start(s *script) {
	w.Server, w.buttons = slack.Start(), map[string][]slack.Button{}
	s.Setenv("SLACK_URL", w.URL)
	s.Setenv("SLACK_BOT_TOKEN", slack.BotToken)
	s.Setenv("SLACK_APP_TOKEN", slack.AppToken)
	s.onEnd(func() {
		w.Close()
		for _, breach := range w.Breaches() {
			s.t.Errorf("%s", breach)
		}
		if left := w.untaken(""); len(left) > 0 && !s.t.Failed() {
			s.t.Errorf("the script never took the post %.2000v", describeSlack(left[0]))
		}
	})
}

func (w *workspace) addBot(s *script, settings []string) {
	state[tenants](s).add(s, w, settings,
		"kind: slack", "name: work", "bot_token_env: SLACK_BOT_TOKEN", "app_token_env: SLACK_APP_TOKEN", "owners: [UOWNER]", "base_url: "+strconv.Quote(w.URL))
}

var workspaceActions = map[string]func(s *script, w *workspace, args []string){
	"posts": func(s *script, w *workspace, matches []string) {
		post := describeSlack(w.next(s, chatAmong(matches)))
		s.print(post)
		s.expectMatch(post, matches)
	},
	"spells": func(s *script, w *workspace, args []string) {
		for rest := s.ReadFile(args[0]); rest != ""; {
			post := describeSlack(w.next(s, ""))
			part := cmp.Or(post["code"].(string), post["data"].(string), post["text"].(string))
			if post["type"] != args[1] || part == "" || !strings.HasPrefix(rest, part) {
				s.Fatalf("got a %s with %.300q, want a %s with %.300q", post["type"], part, args[1], rest)
			}
			rest = rest[len(part):]
		}
	},
	"holds": func(s *script, w *workspace, args []string) {
		matches := s.matches(args[1:])
		s.until(w, fmt.Sprint(args), func() bool { return allHold(matches, describeSlack(w.Message(args[0]))) })
	},
	"calls": func(s *script, w *workspace, args []string) { expectCalls(s, w, w.Calls, args) },
	"fails": func(s *script, w *workspace, args []string) {
		times, _ := qualifier(args[2:], "times", "0")
		w.Fail(slack.Fault{Call: regexp.MustCompile(args[0]), Code: args[1], Times: s.number(times)})
	},
	"recovers": func(_ *script, w *workspace, _ []string) { w.Recover() },
	"withholds": func(_ *script, w *workspace, scopes []string) {
		w.Set(func(to *slack.Settings) { to.Withheld = scopes })
	},
	"counts": func(s *script, w *workspace, args []string) {
		w.Set(func(to *slack.Settings) { to.Rivals = s.number(args[0]) })
	},
	"delays": func(s *script, w *workspace, args []string) {
		delay, err := time.ParseDuration(args[0])
		s.Check(err)
		w.Set(func(to *slack.Settings) { to.ShareDelay = delay })
	},
	"drops": func(s *script, w *workspace, _ []string) {
		w.Drop()
		s.until(w, "amux to reconnect", func() bool { return w.Connected() > 0 })
	},
	"refreshes": func(s *script, w *workspace, _ []string) {
		w.Refresh()
		s.until(w, "amux to reconnect", func() bool { return w.Connected() > 0 })
	},
	"retries": func(s *script, w *workspace, args []string) {
		events := w.Events(w.Message(args[0]))
		slices.Reverse(events)
		for _, event := range events {
			acknowledged(s, w.Push(event, 1))
		}
	},
	"edits": func(s *script, w *workspace, args []string) {
		m := w.Message(args[0])
		m.Text = cmp.Or(mrkdwn(args[1:]), m.Text)
		acknowledged(s, w.Push(w.Change(m, "message_changed"), 0))
	},
	"deletes": func(s *script, w *workspace, args []string) {
		acknowledged(s, w.Push(w.Change(w.Message(args[0]), "message_deleted"), 0))
	},
	"pushes": func(s *script, w *workspace, args []string) { acknowledged(s, w.Push(json.RawMessage(args[0]), 0)) },
}

func acknowledged(s *script, wait func() (time.Duration, error)) {
	_, err := wait()
	s.Check(err)
}

// untaken returns the posts that the script has not taken, in one chat or, for "", in all.
func (w *workspace) untaken(chat string) []slack.Message {
	return slices.DeleteFunc(w.Posts(), func(post slack.Message) bool {
		_, taken := w.buttons[post.TS]
		return taken || chat != "" && post.Channel != chat
	})
}

// next takes the oldest of those, and sets $post.
func (w *workspace) next(s *script, chat string) slack.Message {
	s.until(w, "a post", func() bool { return len(w.untaken(chat)) > 0 })
	post := w.untaken(chat)[0]
	w.buttons[post.TS] = post.View.Buttons
	s.Setenv("post", post.TS)
	return post
}

func describeSlack(m slack.Message) object {
	var buttons, pieces []any
	for _, button := range m.View.Buttons {
		buttons = append(buttons, button.Label)
	}
	for _, piece := range m.View.Pieces {
		pieces = append(pieces, piece)
	}
	post := object{
		"type": "text", "chat": m.Channel, "thread": m.Thread, "threaded": m.Thread != "", "only": m.OnlyFor, "updates": m.Updates, "busy": m.Busy,
		"title": m.View.Title, "text": html.UnescapeString(m.Text), "code": m.View.Code, "pieces": pieces, "buttons": buttons, "data": "",
	}
	if m.View.Blocks > 0 {
		post["type"], post["text"] = "blocks", m.View.Text
	} else if m.File != nil {
		post["type"], post["file"], post["data"] = "file", m.File.Name, string(m.File.Data)
	}
	return post
}
