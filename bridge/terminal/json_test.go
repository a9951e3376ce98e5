package terminal

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"amux/bridge"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

const mainDone = `{"chat":"main","type":"done","text":""}`

func TestJSONEvents(t *testing.T) {
	s := startOnPipes(t, Options{JSON: true})
	s.send("\ufeff" + `{"text":"hi"}` + "\r\n")
	check(t, s.in.Close())
	c := s.expect("hi")
	plan := preview("+x\n")
	plan.Post = turn.Plan{Preview: *plan.Preview()}
	for _, e := range []bridge.Event{
		{Post: turn.Activity(""), Text: "Reading"},
		{Post: turn.Chunk(""), Text: "<a>"},
		{Post: turn.Reply(""), Text: "<a>\x1b"},
		preview("+x\n"),
		plan,
		{Post: turn.Published{Revision: "abc"}, Text: "Published."},
		{Post: turn.Failure{Err: refusal.New(refusal.NotShown, "No.")}, Text: "No."},
	} {
		c.show(t, e)
	}
	c.end()
	check(t, receive(t, s.result))
	const change = `"text":"A change\nSay publish.","target_ref":"local/reviewer","diff":"+x\n","hunks":[],"tree":"7ree","warnings":[]}`
	for _, want := range []string{
		`{"chat":"main","type":"reply","text":"<a>\u001b"}`,
		`{"chat":"main","type":"preview",` + change,
		`{"chat":"main","type":"plan",` + change,
		`{"chat":"main","type":"published","text":"Published.","revision":"abc"}`,
		`{"chat":"main","type":"error","text":"No.","code":"not_shown"}`,
		mainDone,
	} {
		equal(t, s.line(), want)
	}
}

func TestJSONSendersAndChats(t *testing.T) {
	s := startOnPipes(t, Options{JSON: true, Conversation: turn.Conversation{Worker: "w", Private: true}})
	for from, role := range map[string]turn.Role{"owner": turn.Owner, "member": turn.Member, "bot": turn.Bot} {
		s.send(fmt.Sprintf(`{"text":"hi","from":%q,"chat":"群"}`+"\n", from))
		c := s.expect("hi")
		equal(t, c.Sender.Role, role)
		equal(t, c.Sender.ID == Owner().ID, role == turn.Owner)
		equal(t, c.Conversation, turn.Conversation{
			Key: "terminal:群", Worker: "w", MemberPermission: skills.ReadOnly, UnknownReaders: true,
		})
	}
}

func TestJSONRefusesABadLineAndGoesOn(t *testing.T) {
	s := startOnPipes(t, Options{JSON: true})
	for line, cause := range map[string]string{
		`publish`:                              "not a JSON object",
		`null`:                                 "not a JSON object",
		`{"text":"a"} {"text":"b"}`:            "not a JSON object",
		`{}`:                                   "missing or blank",
		`{"text":" "}`:                         "missing or blank",
		`{"text":1e999}`:                       "must be a string",
		"{\"text\":\"\xff\"}":                  "not UTF-8",
		`{"text":"a","from":"Owner"}`:          `"Owner"`,
		`{"text":"a","from":null}`:             "is null",
		`{"text":"a","from":""}`:               `is ""`,
		`{"text":"a","form":"bot"}`:            `unknown key "form"`,
		`{"text":"a","chat":""}`:               `"chat" must`,
		`{"from":"bot","from":"owner"}`:        "twice",
		strings.Repeat(" ", maxLine+100) + "1": "longer than 8 MiB",
	} {
		s.send(line + "\n")
		var got struct{ Type, Code, Text string }
		check(t, json.Unmarshal([]byte(s.line()), &got))
		if got.Type != "error" || got.Code != "invalid_request" || !strings.Contains(got.Text, cause) {
			t.Errorf("%.40q: got %+v, want it to say %q", line, got, cause)
		}
		equal(t, s.line(), mainDone)
	}
	s.send(" \r\n") // a blank line is no mistake
	equal(t, s.line(), mainDone)
	equal(t, len(s.router.calls), 0)

	s.send(`{"from":"boss","text":"a","chat":"other"}` + "\n")
	s.line()
	equal(t, s.line(), `{"chat":"other","type":"done","text":""}`)
}

func TestJSONEndsATurnBeforeTheNextBegins(t *testing.T) {
	s := startOnPipes(t, Options{JSON: true})
	for range 50 {
		s.send(`{"text":"one"}` + "\n" + `{"text":"two"}` + "\n")
		first, second := s.expect("one"), s.expect("two")
		first.end()
		second.show(t, bridge.Event{})
		second.end()
		for _, want := range []string{mainDone, `{"chat":"main","type":"notice","text":""}`, mainDone} {
			equal(t, s.line(), want)
		}
	}
}

func TestJSONReadsWhileItsOutputIsBlocked(t *testing.T) {
	s := startOnPipes(t, Options{JSON: true})
	var showing sync.WaitGroup
	defer showing.Wait()
	const size = 200 << 10
	for _, chat := range []string{"a", "b", "c"} {
		s.send(fmt.Sprintf("bad\n{\"text\":\"hi\",\"chat\":%q}\n", chat))
		c := s.expect("hi")
		showing.Go(func() {
			_, _ = c.chat.Show(t.Context(), bridge.Event{Post: turn.Reply(""), Text: strings.Repeat(chat, size)})
		})
	}
	for range 3 * len([]string{"error", "done", "reply"}) {
		var got struct{ Chat, Type, Text string }
		check(t, json.Unmarshal([]byte(s.line()), &got))
		if got.Type == "reply" {
			equal(t, strings.Count(got.Text, got.Chat), size)
		}
	}
}
