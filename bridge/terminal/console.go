package terminal

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"amux/bridge"
	"amux/bridge/visible"
	"amux/runtime/turn"
)

// A console is a chat at a keyboard. The prompt stays open while turns run.
type console struct {
	router   Router
	options  Options
	commands []string
	fail     context.CancelCauseFunc // ends the chat
	turns    sync.WaitGroup

	mu       sync.Mutex // guards the rest, and the terminal itself
	keyboard *keyboard
	screen   screen
	line     line
	history  history
	language bridge.Language // the language of the last event
	running  []*consoleTurn  // oldest first
}

func runConsole(parent context.Context, router Router, o Options) (err error) {
	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	c := &console{
		router: router, options: o, fail: fail,
		commands: slices.Compact(slices.Sorted(slices.Values(slices.Concat(router.Commands(), leaveCommands)))),
		keyboard: newKeyboard(o.In, o.Out),
		screen:   screen{style: styleFor(o.Out)},
	}
	if err := router.Open(ctx, o.conversation(mainChat), c.newTurn()); err != nil {
		return err
	}
	defer func() {
		fail(nil)
		c.turns.Wait()
		err = cmp.Or(err, c.close())
	}()
	if err := c.open(); err != nil {
		return err
	}
	return exitError(ctx, c.serve(ctx))
}

func (c *console) open() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if path := c.options.HistoryFile; path != "" {
		c.checkHistory(c.history.load(path))
	}
	return c.keyboard.hold()
}

func (c *console) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.suspend()
}

// suspend erases the live rows and restores the terminal's mode.
func (c *console) suspend() error {
	_, err := c.screen.draw("", nil, position{})
	return cmp.Or(c.keyboard.release(), err)
}

// serve returns io.EOF when the owner leaves.
func (c *console) serve(ctx context.Context) error {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	for {
		var nextFrame <-chan time.Time
		c.mu.Lock()
		c.print("")
		if len(c.running) > 0 {
			nextFrame = time.After(spinnerFrame)
		}
		c.mu.Unlock()

		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-resized:
		case <-nextFrame:
		case typed := <-c.keyboard.typed:
			for _, k := range typed.keys {
				text, written := c.press(ctx, k, typed.at)
				if leaves(text) {
					return io.EOF
				}
				if text != "" {
					c.submit(ctx, text, written)
				}
			}
			if typed.err != nil {
				return typed.err
			}
		}
	}
}

// press carries out one key, and returns the message that it sends, if any.
func (c *console) press(ctx context.Context, k key, at time.Time) (text string, written time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	empty := c.line.before == "" && c.line.after == ""
	if empty {
		c.line.begun = at
	}
	switch k.action {
	case keyEnter:
		return c.enter()
	case keyInterrupt:
		c.line, c.history.back = line{}, 0
		if len(c.running) > 0 {
			return "/stop", at
		}
		if empty {
			c.hint(c.language.Pick("To leave, press Ctrl-D or type /quit.", "按 Ctrl-D 或输入 /quit 退出。"))
		}
	case keyEOF:
		if empty {
			return leaveCommands[0], at
		}
		c.line.edit(k)
	case keyTab:
		c.complete(ctx)
	case keyUp:
		c.line.before, c.line.after = c.history.step(1, c.line.text()), ""
	case keyDown:
		c.line.before, c.line.after = c.history.step(-1, c.line.text()), ""
	case keyClearScreen:
		if err := c.screen.clear(); err != nil {
			c.fail(err)
		}
	default:
		c.line.edit(k)
	}
	return "", at
}

// enter moves the line into the transcript and the history.
func (c *console) enter() (text string, written time.Time) {
	text, written = strings.TrimRight(c.line.text(), "\n"), c.line.begun
	c.line = line{}
	switch {
	case strings.TrimSpace(text) == "":
		return "", written
	case len(text) > maxLine:
		c.print(c.screen.style.event(failure(errLongLine)))
		return "", written
	}
	echo := strings.ReplaceAll((&visible.Escaper{KeepJoiners: true}).End(text), "\n", "\n  ")
	c.print("\n" + c.screen.style.paint(bold, prompt) + echo + "\n")
	c.checkHistory(c.history.add(text))
	return text, written
}

func (c *console) submit(ctx context.Context, text string, written time.Time) {
	x := c.newTurn()
	c.mu.Lock()
	c.running = append(c.running, x)
	c.mu.Unlock()
	ended := c.router.Submit(ctx, c.options.message(mainChat, Owner(), text, written), x)
	c.turns.Go(func() {
		<-ended
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running = slices.DeleteFunc(c.running, func(other *consoleTurn) bool { return other == x })
		c.print(x.reply.flush())
	})
}

func (c *console) checkHistory(err error) {
	if err != nil {
		c.hint(c.language.Pick("What you type will not be remembered: ", "无法保存输入历史：") + err.Error())
	}
}

func (c *console) hint(text string) { c.print(c.screen.style.lines(faint, text)) }

// print is draw for callers that do not need the delivery time. A failure ends the chat.
func (c *console) print(lines string) { _, _ = c.draw(lines) }

// draw adds lines to the transcript, and brings the live rows up to date.
func (c *console) draw(lines string) (time.Time, error) {
	var live []row
	var cursor position
	if c.keyboard.isRaw() {
		columns, _ := size(c.options.Out)
		if len(c.running) > 0 {
			live = c.running[0].progress(columns)
		}
		var typed []row
		typed, cursor = c.line.layOut(columns)
		cursor.row += len(live)
		live = append(live, typed...)
	}
	at, err := c.screen.draw(lines, live, cursor)
	if err != nil {
		c.fail(err)
	}
	return at, err
}

var typedSlashes = strings.NewReplacer("、", "/", "／", "/")

// leaves reports whether text is one of the leaveCommands, whichever keyboard typed its slash.
func leaves(text string) bool {
	return slices.Contains(leaveCommands, typedSlashes.Replace(strings.TrimSpace(text)))
}

const spinnerFrame = 120 * time.Millisecond

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// A consoleTurn shows the events of one message. It is a bridge.Terminal, and the console's lock guards it.
type consoleTurn struct {
	console  *console
	began    time.Time
	activity string
	reply    *reply
	streamed strings.Builder // the Chunks so far, which the Reply will repeat
}

func (c *console) newTurn() *consoleTurn {
	return &consoleTurn{console: c, began: time.Now(), reply: newReply(c.screen.style)}
}

func (x *consoleTurn) Show(_ context.Context, e bridge.Event) (time.Time, error) {
	e, err := e.Saved()
	if err != nil {
		return time.Time{}, err
	}
	c := x.console
	c.mu.Lock()
	defer c.mu.Unlock()
	c.language = e.Language

	// A turn that was cut short may have left an unfinished row.
	var lines strings.Builder
	for _, other := range c.running {
		if other != x {
			lines.WriteString(other.reply.flush())
		}
	}
	switch e.Type() {
	case bridge.Working, bridge.Progress:
		x.activity = e.Text
	case bridge.Chunk:
		x.activity = ""
		x.streamed.WriteString(e.Text)
		lines.WriteString(x.reply.add(e.Text))
	case bridge.Reply:
		rest, continues := strings.CutPrefix(e.Text, x.streamed.String())
		if !continues {
			lines.WriteString(x.reply.flush())
		}
		x.streamed.Reset()
		lines.WriteString(x.reply.add(rest) + x.reply.flush())
	default:
		lines.WriteString(x.reply.flush() + c.screen.style.event(e))
	}
	return c.draw(lines.String())
}

func (x *consoleTurn) Edit(ctx context.Context, paths []string) error {
	c := x.console
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.suspend()
	if err == nil {
		err = runEditor(ctx, paths, c.options.In, c.options.Out)
	}
	if lost := c.keyboard.hold(); lost != nil {
		c.fail(lost)
		return lost
	}
	return err
}

// progress returns the row of the reply that is being written, and a row with a spinner.
func (x *consoleTurn) progress(columns int) (rows []row) {
	if x.reply.open != "" {
		for _, part := range wrap(x.reply.open, columns) {
			rows = append(rows, row{prefix: replyBar, colour: faint, text: part})
		}
	}
	language, elapsed := x.console.language, time.Since(x.began)
	activity := cmp.Or(strings.Join(strings.Fields(visible.Text(x.activity)), " "), language.Pick("Working", "处理中"))
	status := fmt.Sprintf(language.Pick("%s (%ds, Ctrl-C stops)", "%s（%d 秒，Ctrl-C 停止）"), activity, int(elapsed.Seconds()))
	frame := spinner[int(elapsed/spinnerFrame)%len(spinner)]
	return append(rows, row{prefix: string(frame) + " ", colour: cyan, text: status[:firstRow(status, columns)]})
}

// complete extends a command, or the expert or Skill after it, and shows the choices that remain.
func (c *console) complete(ctx context.Context) {
	const mostShown = 60
	choices := c.commands
	if command, typed, found := strings.Cut(c.line.before, " "); found {
		caller := turn.Caller{Sender: Owner(), Conversation: c.options.conversation(mainChat)}
		choices = c.router.CompleteRef(ctx, caller, command, typed)
	}
	matches := c.line.complete(choices)
	if more := len(matches) - mostShown; more > 0 {
		matches = append(matches[:mostShown], c.language.Pick("and %d more", "另有 %d 个", more))
	}
	c.hint(strings.Join(matches, "  "))
}
