package slack

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/time/rate"
)

// A Message is a person's, or one of the bot's posts.
type Message struct {
	Channel, Thread, TS string
	User                string
	Text                string // in mrkdwn
	File                *File
	Extra               Object // more fields, such as blocks

	View    View   // what a post's blocks show
	OnlyFor string // the one person who sees an ephemeral post
	Busy    bool   // it has a reaction of the bot's
	Updates int
}

// Write stores a person's message, and dates it.
func (s *Server) Write(m Message) Message {
	s.change(func() { m = *s.store(m) })
	return m
}

func (s *Server) store(m Message) *Message {
	m.TS = s.now()
	s.messages = append(s.messages, &m)
	return &m
}

// Events returns what Slack sends for a person's message. A mention in a channel makes two events.
func (s *Server) Events(m Message) (events []Object) {
	event := func(kind string) Object {
		e := Object{"type": kind, "channel": m.Channel, "user": m.User, "text": m.Text, "ts": m.TS, "event_ts": m.TS}
		if m.Thread != "" {
			e["thread_ts"] = m.Thread
		}
		if f := m.File; f != nil {
			e["files"] = []Object{s.Describe(f)}
		}
		return e
	}
	message := event("message")
	if m.File != nil {
		message["subtype"] = "file_share"
	}
	if strings.HasPrefix(m.Channel, "D") {
		message["channel_type"] = "im"
		return []Object{message}
	}
	if message["channel_type"] = "channel"; strings.Contains(m.Text, "<@"+BotUser+">") {
		return []Object{message, event("app_mention")}
	}
	return []Object{message}
}

// Change returns the event of a later change to a message, which has a ts of its own and no user.
func (s *Server) Change(m Message, subtype string) Object {
	e := Object{"type": "message", "subtype": subtype, "hidden": true, "channel": m.Channel, "channel_type": s.Events(m)[0]["channel_type"]}
	s.change(func() { e["ts"] = s.now() })
	if subtype == "message_deleted" {
		e["deleted_ts"] = m.TS
	} else {
		e["message"] = Object{"type": "message", "user": m.User, "text": m.Text, "ts": m.TS}
	}
	return e
}

// Posts returns the bot's messages as they are now, oldest first.
func (s *Server) Posts() (posts []Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.messages {
		if m.User == BotUser {
			posts = append(posts, *m)
		}
	}
	return posts
}

// Message returns the message that has this ts, or the zero Message.
func (s *Server) Message(ts string) Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.IndexFunc(s.messages, func(m *Message) bool { return m.TS == ts }); at >= 0 {
		return *s.messages[at]
	}
	return Message{}
}

func (s *Server) find(channel, ts string) *Message {
	if at := slices.IndexFunc(s.messages, func(m *Message) bool { return m.Channel == channel && m.TS == ts }); at >= 0 {
		return s.messages[at]
	}
	return nil
}

var ping = regexp.MustCompile(`<@|<!(?:channel|here|everyone|subteam)|@(?:channel|here|everyone)\b`)

// content reads the text and blocks of a post into m.
func (s *Server) content(r *http.Request, m *Message) (code string) {
	text := r.FormValue("text")
	view, code := readBlocks(r.FormValue("blocks"))
	switch {
	case code != "":
		s.breach("blocks were refused with %s: %.500s", code, r.FormValue("blocks"))
		return code
	case strings.TrimSpace(text) == "" && view.Blocks == 0:
		return "no_text"
	case utf8.RuneCountInString(text) > 4000:
		s.breach("Slack would split a text of %d characters wherever it liked", utf8.RuneCountInString(text))
	}
	if all := strings.Join([]string{text, view.Title, view.Text, view.Code}, "\n"); ping.MatchString(all) || strings.Contains(all, BotToken) || strings.Contains(all, AppToken) {
		s.breach("a post mentions someone, or holds a token: %.500s", all)
	}
	m.Text, m.View = text, view
	return ""
}

func (s *Server) post(r *http.Request) (Object, string) {
	m := Message{Channel: r.FormValue("channel"), Thread: r.FormValue("thread_ts"), User: BotUser, OnlyFor: r.FormValue("user")}
	if person, ok := strings.CutPrefix(m.Channel, "U"); ok {
		m.Channel = "D" + person
	}
	if root := s.find(m.Channel, m.Thread); m.Thread != "" && (root == nil || root.Thread != "") {
		s.breach("thread_ts %s is not the first message of a thread in %s", m.Thread, m.Channel)
	}
	if code := s.content(r, &m); code != "" {
		return nil, code
	}
	if m.OnlyFor != "" {
		return Object{"message_ts": s.store(m).TS}, ""
	}
	if s.rates[m.Channel] == nil {
		s.rates[m.Channel] = rate.NewLimiter(1, 2) // one a second, with room for the network's jitter
	}
	if !s.rates[m.Channel].Allow() {
		return nil, "429"
	}
	return Object{"channel": m.Channel, "ts": s.store(m).TS}, ""
}

func (s *Server) update(r *http.Request) (Object, string) {
	m := s.find(r.FormValue("channel"), r.FormValue("ts"))
	if m == nil || m.User != BotUser {
		return nil, "cant_update_message"
	}
	m.Updates++
	return Object{"channel": m.Channel, "ts": m.TS}, s.content(r, m)
}

func (s *Server) react(r *http.Request) (Object, string) {
	m := s.find(r.FormValue("channel"), r.FormValue("timestamp"))
	if m == nil {
		return nil, "message_not_found"
	}
	m.Busy = r.PathValue("method") == "reactions.add"
	return Object{}, ""
}

// repliesPage is the most that one call gives. Slack may give fewer than it is asked for.
const repliesPage = 30

// replies gives a thread's first message, and then the replies between two times, oldest first.
func (s *Server) replies(r *http.Request) (Object, string) {
	root := s.find(r.FormValue("channel"), r.FormValue("ts"))
	if root == nil {
		return nil, "thread_not_found"
	}
	var thread []Object
	for _, m := range s.messages {
		between := m.TS > r.FormValue("oldest") && m.TS < cmp.Or(r.FormValue("latest"), "9")
		if m == root || m.Channel == root.Channel && m.Thread == root.TS && m.OnlyFor == "" && between {
			listed := s.Events(*m)[0]
			maps.Copy(listed, m.Extra)
			delete(listed, "channel")
			listed["thread_ts"] = root.TS
			thread = append(thread, listed)
		}
	}
	from, _ := strconv.Atoi(r.FormValue("cursor"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	to, next := min(from+min(cmp.Or(limit, repliesPage), repliesPage), len(thread)), ""
	if to < len(thread) {
		next = strconv.Itoa(to)
	}
	return Object{"messages": thread[from:to], "has_more": next != "", "response_metadata": Object{"next_cursor": next}}, ""
}
