package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"amux/bridge"
	"amux/bridge/web/page"
	"amux/runtime/turn"
)

// A message is what the owner sent, and all that it caused. News that amux posts unasked has only Posts.
type message struct {
	Number    int
	Text      string
	IsCommand bool
	Files     []string

	Posts   []post // only ever added to
	Running bool
	// Doing says what is going on. If Steps is set, Done of those have ended.
	Doing       string
	Done, Steps int

	partial []byte // of the reply that is being written; only ever added to, or dropped
	version int64  // of the state in which it last changed
}

// Partial is the reply as far as it has been written.
func (m message) Partial() string { return string(m.partial) }

// failure returns why the message did not do what it asked, or nil.
func (m message) failure() error {
	for _, p := range m.Posts {
		if p.err != nil {
			return p.err
		}
	}
	return nil
}

// A post is an event as the page keeps it. A preview leaves only its words here, since the runtime holds the one that waits.
type post struct {
	Type               bridge.EventType
	Text, Diff, Footer string
	Excerpt            *bridge.Excerpt
	// Link leads to the rest of it.
	Link string

	// File is the name of one that the expert sent. It is kept at path.
	File, PictureType string
	path              string

	results any // a turn.TestReport, a turn.Improvement or a turn.Report
	err     error
}

// answering is the Chat of one message. With no number, or once that message is answered, each post stands alone at the end.
type answering struct {
	conversation *conversation
	number       int
}

// Show implements bridge.Chat. A post is delivered once the page keeps it. That confirms nothing yet:
// an answer counts only if it names the preview, which a browser can do only after it has loaded all of it.
func (a answering) Show(_ context.Context, e bridge.Event) (time.Time, error) {
	c := a.conversation
	switch e.Type() {
	case bridge.Chunk:
		c.updateMessage(a.number, func(_ *state, m *message) { m.partial, m.Doing = append(m.partial, e.Text...), "" })
		return time.Now(), nil
	case bridge.Working, bridge.Progress:
		c.updateMessage(a.number, func(_ *state, m *message) {
			m.Doing = e.Text
			m.Done, m.Steps = stepsOf(e.Post)
		})
		return time.Now(), nil
	default:
	}
	p, err := c.postOf(e)
	if err != nil {
		return time.Time{}, err
	}
	if s, _ := c.now(); s.message(a.number) == nil || !s.message(a.number).Running {
		a.number = c.add(message{})
	}
	c.updateMessage(a.number, func(s *state, m *message) {
		if p.path != "" || p.results != nil {
			p.Link = fmt.Sprintf("/posts/%d/%d", m.Number, len(m.Posts))
		}
		if p.results != nil {
			s.reviews++
		}
		if m.Posts, m.Doing, m.Steps = append(m.Posts, p), "", 0; p.Type == bridge.Reply {
			m.partial = nil
		}
	})
	return time.Now(), nil
}

func stepsOf(progress any) (done, steps int) {
	switch p := progress.(type) {
	case turn.Progress:
		return p.Done, p.Pairs
	case turn.TestProgress:
		return p.Done, p.Cases
	case turn.ImproveProgress:
		return p.Done, p.Cases
	}
	return 0, 0
}

func (c *conversation) postOf(e bridge.Event) (post, error) {
	p := post{Type: e.Type(), Text: e.Text, Footer: e.Footer}
	if change := e.Preview(); change != nil {
		p.Diff = change.Diff
	}
	if results, ok := page.ResultsOf(e.Language, e.Post); ok {
		p.Text, p.results = results.Lead(), e.Post
	}
	switch facts := e.Post.(type) {
	case turn.Preview:
		p = post{Type: p.Type, Text: e.Language.Pick("Preview: %s", "预览：%s", e.Language.Operation(facts))}
	case turn.Published:
		if !facts.Target.IsZero() {
			p.Link = "/library/" + facts.Target.String() + "/history"
		}
	case turn.Report:
		if len(facts.Pairs) > 0 { // its answers follow the first paragraph, and are better read side by side
			p.Text, _, _ = strings.Cut(e.Text, "\n\n")
			p.results = facts
		}
	case turn.Failure:
		p.err = facts.Err
	case turn.Notice:
		if facts == turn.Stopped {
			p.err = errors.New(e.Text)
		}
	case bridge.Excerpt:
		p.Excerpt = &facts
	case turn.SentFile:
		file, err := os.CreateTemp(c.folder, "file-")
		if err != nil {
			return p, err
		}
		_, err = file.Write(facts.Data)
		p.File, p.PictureType, p.path = facts.Name, facts.PictureType(), file.Name()
		return p, cmp.Or(err, file.Close())
	}
	return p, nil
}
