package terminal

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"amux/bridge"
	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// runJSON submits each line as soon as it comes, and waits for the turns at the end.
func runJSON(ctx context.Context, router Router, o Options) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err := router.Open(ctx, o.conversation(mainChat, turn.Owner), nil); err != nil {
		return err
	}
	in, err := openInput(ctx, o.In)
	if err != nil {
		return err
	}
	defer in.close()

	// Reading never waits for the output. Otherwise a line that was sent before
	// a diff could be read after it, get a later time, and confirm it.
	var answers sync.WaitGroup
	lines, owner, out := bufio.NewReader(in), Owner(), &jsonOutput{w: o.Out, fail: fail}
	defer notify(ctx, router, out)()
	chats := map[string]*jsonChat{}
	for {
		line, err := readLine(lines, maxLineWithImages)
		written := time.Now()
		r, blank := request{chat: mainChat}, err == nil && strings.TrimSpace(line) == ""
		switch {
		case blank:
		case err == nil:
			r, err = parseRequest(line)
		case !errors.Is(err, errLongLine):
			answers.Wait()
			return exitError(ctx, err)
		}
		chat := chats[r.chat]
		if chat == nil {
			chat = &jsonChat{name: r.chat, out: out}
			chats[r.chat] = chat
		}
		if err != nil || blank {
			chat.expect(pendingLine{ended: alreadyEnded, refused: err})
			answers.Go(chat.flush)
			continue
		}
		message := o.message(r.chat, r.sender(owner), r.text, written)
		if message.Sender.Role != turn.Member {
			chat.mixed = true
		} else if !chat.mixed {
			message.Conversation.Private = true
		}
		for _, image := range r.images {
			message.AddImage(image)
		}
		ended := router.Submit(ctx, message, chat)
		chat.expect(pendingLine{ended: ended})
		answers.Go(func() {
			<-ended
			chat.flush()
		})
	}
}

// A pendingLine is a line of input whose "done" record has not been written yet.
type pendingLine struct {
	ended   <-chan struct{}
	refused error // why the line was never submitted, unless it was blank
}

var alreadyEnded = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// A jsonOutput is what all chats write to.
type jsonOutput struct {
	sync.Mutex
	w    io.Writer
	fail context.CancelCauseFunc // ends the run
}

// write must be called with the lock held.
func (o *jsonOutput) write(r record) (at time.Time, err error) {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err = encoder.Encode(r); err == nil {
		at, err = deliver(o.w, line.String())
	}
	if err != nil {
		o.fail(err)
	}
	return at, err
}

// A jsonChat is one conversation, named by the "chat" key of its lines.
type jsonChat struct {
	name string
	out  *jsonOutput
	// mixed says that someone other than the member has written in it. Until then it is the member's private chat.
	mixed bool

	mu      sync.Mutex // guards pending, and is never held while writing
	pending []pendingLine
}

func (c *jsonChat) Show(_ context.Context, e bridge.Event) (time.Time, error) {
	if e.Type() == bridge.Chunk || e.Type() == bridge.Working {
		return time.Now(), nil
	}
	c.out.Lock()
	defer c.out.Unlock()
	c.writeEnded() // One turn's "done" comes before the next turn's events.
	return c.out.write(newRecord(c.name, e))
}

func (c *jsonChat) Edit(ctx context.Context, paths []string) error {
	return runEditor(ctx, paths, nil, nil)
}

func (c *jsonChat) expect(a pendingLine) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = append(c.pending, a)
}

// flush writes the "done" record of every line whose turn has ended.
func (c *jsonChat) flush() {
	c.out.Lock()
	defer c.out.Unlock()
	c.writeEnded()
}

// writeEnded must be called with the output's lock held. A failure to write ends the run.
func (c *jsonChat) writeEnded() {
	for _, a := range c.takeEnded() {
		if a.refused != nil {
			_, _ = c.out.write(newRecord(c.name, failure(a.refused)))
		}
		_, _ = c.out.write(record{Chat: c.name, Type: "done"})
	}
}

func (c *jsonChat) takeEnded() (ended []pendingLine) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = slices.DeleteFunc(c.pending, func(a pendingLine) bool {
		select {
		case <-a.ended:
			ended = append(ended, a)
			return true
		default:
			return false
		}
	})
	return ended
}

// A record is one line of JSON output.
type record struct {
	Chat      string              `json:"chat"`
	Type      bridge.EventType    `json:"type"`
	Text      string              `json:"text"`
	Code      refusal.Code        `json:"code,omitempty"`
	Revision  gitops.Revision     `json:"revision,omitempty"`
	Verdict   turn.Verdict        `json:"verdict,omitempty"`
	Cases     []turn.CaseResult   `json:"cases,omitzero"`
	Outcome   turn.ImproveOutcome `json:"outcome,omitempty"`
	BadSuites []string            `json:"bad_suites,omitempty"`
	*previewRecord
}

type previewRecord struct {
	Target   string           `json:"target_ref"`
	Diff     string           `json:"diff"`
	Since    string           `json:"since,omitempty"`
	Reason   string           `json:"reason,omitempty"`
	Tree     gitops.TreeID    `json:"tree"`
	Warnings []skills.Warning `json:"warnings"`
}

func newRecord(chat string, e bridge.Event) record {
	r := record{Chat: chat, Type: e.Type(), Text: e.Text}
	if e.Footer != "" {
		r.Text += "\n" + e.Footer
	}
	if p := e.Preview(); p != nil {
		warnings := append([]skills.Warning{}, p.Warnings...) // never null
		r.previewRecord = &previewRecord{Target: p.Target.String(), Diff: p.Diff, Since: p.Since(), Reason: p.Reason, Tree: p.Tree, Warnings: warnings}
	}
	if e.Type() == bridge.Progress {
		r.Type = bridge.Notice
	}
	switch p := e.Post.(type) {
	case turn.Failure:
		r.Code = refusal.From(p.Err).Code
	case turn.Published:
		r.Revision = p.Revision
	case turn.Report:
		r.Verdict = p.Verdict
	case turn.TestReport:
		r.Cases, r.BadSuites = p.Cases, p.BadSuites
	case turn.Improvement:
		r.Cases, r.BadSuites, r.Outcome = p.Cases, p.BadSuites, p.Outcome
	}
	return r
}
