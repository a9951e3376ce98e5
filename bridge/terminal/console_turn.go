package terminal

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"amux/bridge"
)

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
	activity := cmp.Or(strings.Join(strings.Fields(Visible(x.activity)), " "), language.Pick("Working", "处理中"))
	status := fmt.Sprintf(language.Pick("%s (%ds, Ctrl-C stops)", "%s（%d 秒，Ctrl-C 停止）"), activity, int(elapsed.Seconds()))
	frame := spinner[int(elapsed/spinnerFrame)%len(spinner)]
	return append(rows, row{prefix: string(frame) + " ", colour: cyan, text: status[:firstRow(status, columns)]})
}
