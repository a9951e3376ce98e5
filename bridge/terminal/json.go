package terminal

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"amux/bridge"
)

// runJSON submits each line as soon as it comes, and waits for the turns at the end.
func runJSON(ctx context.Context, router Router, o Options) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err := router.Open(ctx, o.conversation(mainChat), nil); err != nil {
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
		line, err := readLine(lines, maxLineWithFiles)
		written := time.Now()
		r, blank := inputLine{chat: mainChat}, err == nil && strings.TrimSpace(line) == ""
		switch {
		case blank:
		case err == nil:
			r, err = parseInputLine(line)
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
		if message.Files, r.files = spooled(ctx, r.files), nil; message.Files != nil {
			runtime.GC() // or the heap would grow to twice the size of the line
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

// keyPrefix begins the Key of each conversation.
const keyPrefix = "terminal:"

// A notifier is a Router that has news to post outside any turn.
type notifier interface {
	Notify(context.Context, bridge.Messenger)
}

// notify has the router's news written to out, until stop is called.
func notify(ctx context.Context, router Router, out *jsonOutput) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	if router, ok := router.(notifier); ok {
		running.Go(func() { router.Notify(ctx, jsonMessenger{out}) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// A jsonMessenger is a bridge.Messenger whose owner's private chat is the main one.
type jsonMessenger struct{ out *jsonOutput }

func (jsonMessenger) Prefix() string { return keyPrefix }

func (m jsonMessenger) Conversation(key string) bridge.Chat {
	return &jsonChat{name: strings.TrimPrefix(key, keyPrefix), out: m.out}
}

func (m jsonMessenger) Owners() map[string]bridge.Chat {
	return map[string]bridge.Chat{Owner().ID: m.Conversation(keyPrefix + mainChat)}
}
