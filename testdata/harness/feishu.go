package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"amux/testdata/standin/feishu"
	"amux/testdata/standin/slack"
)

func init() {
	register("feishu ACTION [ARG...]", 1, func(s *script, args []string) {
		switch act := tenantActions[args[0]]; {
		case args[0] == "start":
			s.startTenant(args[1:])
		case args[0] == "use" && len(args) == 2:
			state[tenants](s).current = state[tenants](s).named[args[1]]
		case act != nil:
			act(s, s.tenant(), args[1:])
		default:
			s.tenant().person(s, args[0], args[1:])
		}
	})
	register("serve start|term|stop|kill|logs [REGEXP]", 1, controlServe)
}

// A tenant is a stand-in Feishu with one bot.
type tenant struct {
	*feishu.Server
	buttons map[string][]feishu.Button // of each post that the script has taken, as they were then
}

type tenants struct {
	named    map[string]*tenant
	current  *tenant
	entries  []string      // under bots
	services []chatService // one for each entry
	serve    *process
}

func (s *script) tenant() *tenant {
	t := state[tenants](s).current
	if t == nil {
		s.Fatalf("no such Feishu is running: say feishu start")
	}
	return t
}

// startTenant is: feishu start [as NAME] [KEY=YAML...]. It adds a bot to the config.
func (s *script) startTenant(args []string) {
	all := state[tenants](s)
	name, settings := qualifier(args, "as", "team")
	app := feishu.Team
	app.ID = "cli_" + name
	t := &tenant{Server: feishu.Start(app), buttons: map[string][]feishu.Button{}}
	if all.named == nil {
		all.named = map[string]*tenant{}
	}
	all.named[name], all.current = t, t
	s.onEnd(func() {
		t.Close()
		t.audit(s)
	})

	s.Setenv("FEISHU_SECRET", app.Secret)
	all.add(s, t, settings, "name: "+name, "app_id: "+app.ID, "app_secret_env: FEISHU_SECRET", "base_url: "+strconv.Quote(t.URL))
}

// A chatService is the stand-in of one, which a bot connects to.
type chatService interface {
	Changed() <-chan struct{}
	Connected() int
}

// add puts a bot in the config, with these keys and the script's KEY=YAML settings.
func (all *tenants) add(s *script, service chatService, settings []string, entry ...string) {
	for _, setting := range settings {
		entry = append(entry, strings.Replace(setting, "=", ": ", 1))
	}
	all.entries, all.services = append(all.entries, "{"+strings.Join(entry, ", ")+"}"), append(all.services, service)
	s.Check(configure(s.Getenv("AMUX_HOME"), "bots=["+strings.Join(all.entries, ", ")+"]"))
}

// audit holds every post to what is true of all of them.
func (t *tenant) audit(s *script) {
	for _, post := range t.Posts() {
		if t.View(post).Mentions || strings.Contains(post.Content, t.Secret) {
			s.t.Errorf("a post mentions someone, or holds the secret: %.2000s", post.Content)
		}
	}
	if left := t.untaken(""); len(left) > 0 && !s.t.Failed() {
		s.t.Errorf("the script never took the post %.2000s", left[0].Content)
	}
}

// until waits for something to become true of a service.
func (s *script) until(t chatService, what string, holds func() bool) {
	for changed := t.Changed(); !holds(); changed = t.Changed() {
		receive(s, changed, what)
	}
}

// expectCalls is: calls N REGEXP. It waits for N, since amux makes some calls beside its posts.
func expectCalls[Call ~string](s *script, service chatService, calls func() []Call, args []string) {
	var found []Call
	want, pattern := s.number(args[0]), regexp.MustCompile(args[1])
	s.until(service, fmt.Sprint("the calls ", args), func() bool {
		found = slices.DeleteFunc(calls(), func(call Call) bool { return !pattern.MatchString(string(call)) })
		return len(found) >= want
	})
	if len(found) > want {
		s.Fatalf("want %d such calls, got %.300q", want, found)
	}
}

// chatAmong returns the chat that one of the matches names, or "". Posts are in order only within one chat.
func chatAmong(matches []string) string {
	for _, match := range matches {
		if chat, ok := strings.CutPrefix(match, "chat="); ok {
			return chat
		}
	}
	return ""
}

func controlServe(s *script, args []string) {
	all := state[tenants](s)
	switch p := all.serve; args[0] {
	case "start":
		all.disconnected(s) // setup and doctor connect too
		s.startServe(all)
		for _, t := range all.services {
			s.until(t, "amux to connect", func() bool { return t.Connected() > 0 })
		}
	case "term":
		s.Check(p.cmd.Process.Signal(syscall.SIGTERM))
		all.disconnected(s)
	case "stop":
		s.Check(all.stop())
		all.disconnected(s)
	case "kill":
		p.kill(s)
		p.err = nil
		all.disconnected(s)
	case "logs":
		p.awaitLog(s, args[1])
	default:
		s.Fatalf("serve cannot %s", args[0])
	}
}

func (s *script) startServe(all *tenants) {
	p := s.spawn("serve")
	all.serve = p
	s.onEnd(func() {
		if s.t.Failed() {
			return
		}
		state[agents](s).dismiss()
		state[scriptedModel](s).dismiss()
		if err := all.stop(); err != nil {
			s.t.Errorf("at the end of the script: %v", err)
			return
		}
		if printed, _ := io.ReadAll(p.stdout); len(printed) > 0 {
			s.t.Errorf("amux serve printed %q", printed)
		}
		log, _ := os.ReadFile(p.log)
		for _, secret := range []string{feishu.Team.Secret, "t-tenant-token", slack.BotToken, slack.AppToken} {
			if strings.Contains(string(log), secret) {
				s.t.Errorf("the log holds a secret")
			}
		}
	})
}

// stop wants a clean exit. A second signal would cut the drain short, so it sends one only to a connected amux.
func (all *tenants) stop() error {
	if slices.ContainsFunc(all.services, func(service chatService) bool { return service.Connected() > 0 }) {
		_ = all.serve.cmd.Process.Signal(syscall.SIGTERM)
	}
	return all.serve.wait()
}

func (all *tenants) disconnected(s *script) {
	for _, t := range all.services {
		s.until(t, "amux to disconnect", func() bool { return t.Connected() == 0 })
	}
}

var tenantActions = map[string]func(s *script, t *tenant, args []string){
	"posts": func(s *script, t *tenant, matches []string) {
		post := t.describe(t.next(s, chatAmong(matches)))
		s.print(post)
		s.expectMatch(post, matches)
	},
	"spells": spell,
	"stores": func(s *script, t *tenant, args []string) {
		s.Setenv("picture", t.AddPicture([]byte(s.ReadFile(args[0]))))
	},
	"holds": func(s *script, t *tenant, args []string) {
		matches := s.matches(args[1:])
		s.until(t, fmt.Sprint(args), func() bool { return allHold(matches, t.describe(t.Message(args[0]))) })
	},
	"calls": func(s *script, t *tenant, args []string) { expectCalls(s, t, t.Calls, args) },
	"fails": func(s *script, t *tenant, args []string) {
		times, rest := qualifier(args[2:], "times", "0")
		status, _ := qualifier(rest, "status", "0")
		t.Fail(feishu.Fault{Call: regexp.MustCompile(args[0]), Code: s.number(args[1]), Times: s.number(times), Status: s.number(status)})
	},
	"recovers": func(_ *script, t *tenant, _ []string) { t.Recover() },
	"revokes":  func(_ *script, t *tenant, _ []string) { t.RevokeToken() },
	"skews": func(s *script, t *tenant, args []string) {
		ahead, err := time.ParseDuration(args[0])
		s.Check(err)
		t.Skew(ahead)
	},
	"drops": func(s *script, t *tenant, _ []string) {
		t.Drop()
		s.until(t, "amux to reconnect", func() bool { return t.Connected() > 0 })
	},
	"delivers": func(s *script, t *tenant, args []string) { t.push(s, t.Received(t.Message(args[0]))) },
	"recalls":  func(s *script, t *tenant, args []string) { t.push(s, t.Recall(args[0])) },
	"pushes": func(s *script, t *tenant, args []string) {
		t.push(s, t.Event(args[0], json.RawMessage(s.text(args[1]))))
	},
}

func (s *script) number(word string) int {
	n, err := strconv.Atoi(word)
	s.Check(err)
	return n
}

// push delivers an event, wants it acknowledged, and prints the answer to a click.
func (t *tenant) push(s *script, event []byte) {
	ack, err := t.Push(event)()
	s.Check(err)
	if ack.Code != 200 {
		s.Fatalf("the event was acknowledged with %d", ack.Code)
	}
	fmt.Fprintf(s.Stdout(), "%s", ack.Data)
}

// untaken returns the posts that the script has not taken, in one chat or, for "", in all.
func (t *tenant) untaken(chat string) []feishu.Message {
	return slices.DeleteFunc(t.Posts(), func(post feishu.Message) bool {
		_, taken := t.buttons[post.ID]
		return taken || chat != "" && post.Chat != chat
	})
}

// next takes the oldest of those, and sets $post.
func (t *tenant) next(s *script, chat string) feishu.Message {
	s.until(t, "a post", func() bool { return len(t.untaken(chat)) > 0 })
	post := t.untaken(chat)[0]
	t.buttons[post.ID] = t.View(post).Buttons
	s.Setenv("post", post.ID)
	return post
}

func (t *tenant) describe(m feishu.Message) object {
	view := t.View(m)
	var buttons []any
	for _, button := range view.Buttons {
		buttons = append(buttons, button.Label)
	}
	return object{
		"type": m.Type, "chat": m.Chat, "parent": m.Parent, "threaded": m.Thread != "", "updates": m.Updates, "busy": len(m.Reactions) > 0,
		"title": view.Title, "text": view.Text, "code": view.Code, "buttons": buttons, "file": view.File.Name, "data": string(view.File.Data),
	}
}

// spell is: feishu spells FILE TYPE. The next posts are of that type, and hold the file's bytes between them.
func spell(s *script, t *tenant, args []string) {
	for rest := s.ReadFile(args[0]); rest != ""; {
		post := t.next(s, "")
		view := t.View(post)
		part := cmp.Or(view.Code, string(view.File.Data), view.Text)
		if post.Type != args[1] || part == "" || !strings.HasPrefix(rest, part) {
			s.Fatalf("got a %s with %.300q, want a %s with %.300q", post.Type, part, args[1], rest)
		}
		rest = rest[len(part):]
	}
}
