package acp

import (
	"context"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"amux/bridge"
	"amux/gitops/refusal"
	"amux/runtime/turn"
)

// A chat shows what one request causes, as session updates.
type chat struct {
	session *session
	// earlier closes once the request before this one has been answered.
	earlier <-chan struct{}
	// first is said as the turn begins.
	first string
	// keepsError has an error kept in err, for the request's answer, and not shown.
	keepsError bool
	err        error

	said      bool            // some text has been sent
	reply     strings.Builder // what has been streamed of the reply that is under way
	message   sdk.MessageId   // of that reply
	activity  sdk.ToolCallId  // the one that is shown as running
	streaming bool            // the next Reply has been sent in chunks
}

// Begin implements bridge.Watcher. It keeps a turn's updates after the answer to the turn before.
func (c *chat) Begin(context.Context) error {
	<-c.earlier
	if c.first == "" {
		return nil
	}
	return c.say(prose(c.first))
}

// Show implements bridge.Chat.
func (c *chat) Show(_ context.Context, e bridge.Event) (time.Time, error) {
	if e.Preview() != nil {
		return c.showChange(e)
	}
	e, err := e.Saved()
	if err != nil {
		return time.Time{}, err
	}
	switch p := e.Post.(type) {
	case turn.Chunk:
		c.streaming, err = true, c.stream(e.Text)
	case turn.Reply:
		if !c.streaming {
			err = c.say(withoutControls(e.Text) + closingFence(e.Text))
		}
		c.streaming = false
	case turn.Failure:
		if c.keepsError {
			c.err = refusal.New(refusal.From(p.Err).Code, "%s", e.Text)
		} else {
			err = c.say(prose(e.Language.Pick("Error: ", "错误：") + e.Text))
		}
	default:
		if e.Type() == bridge.Working || e.Type() == bridge.Progress {
			err = c.beginActivity(e.Text)
		} else {
			err = c.say(markdown(e))
		}
	}
	return time.Now(), err
}

// showChange sends a diff, and only then the code that confirms it.
func (c *chat) showChange(e bridge.Event) (time.Time, error) {
	// After a tool call an editor begins a new message, so no markup of the model's can reach into this one.
	if err := c.beginActivity("amux: " + e.Language.Target(e.Preview().Target)); err != nil {
		return time.Time{}, err
	}
	if err := c.say(changeMarkdown(e)); err != nil {
		return time.Time{}, err
	}
	at := time.Now()
	if e.Type() == bridge.Published {
		return at, c.say(prose(e.Footer))
	}
	return at, c.say(paragraphs(hunkBlock(e), c.session.codes.issue(e)))
}

// stream sends the next piece of the agent's reply.
func (c *chat) stream(piece string) error {
	if err := c.endActivity(); err != nil {
		return err
	}
	piece = withoutControls(piece)
	gap := ""
	if c.reply.Len() == 0 {
		c.message, gap = sdk.MessageId(uuid.NewString()), c.gap()
	}
	c.reply.WriteString(piece)
	return c.send(c.message, gap+piece)
}

// say sends a message of its own. Some clients join all text, so it first ends whatever the reply left open.
func (c *chat) say(text string) error {
	if err := c.endActivity(); err != nil || text == "" {
		return err
	}
	if fence := closingFence(c.reply.String()); fence != "" {
		if err := c.send(c.message, fence); err != nil {
			return err
		}
	}
	c.reply.Reset()
	return c.send(sdk.MessageId(uuid.NewString()), c.gap()+text)
}

func (c *chat) gap() string {
	if c.said {
		return "\n\n"
	}
	return ""
}

func (c *chat) send(id sdk.MessageId, text string) error {
	c.said = true
	update := sdk.UpdateAgentMessageText(text)
	update.AgentMessageChunk.MessageId = &id
	return c.session.update(update)
}

func (c *chat) beginActivity(title string) error {
	if err := c.endActivity(); err != nil {
		return err
	}
	c.activity = sdk.ToolCallId(uuid.NewString())
	return c.session.update(sdk.StartToolCall(c.activity, withoutControls(title),
		sdk.WithStartStatus(sdk.ToolCallStatusInProgress)))
}

func (c *chat) endActivity() error {
	id := c.activity
	if c.activity = ""; id == "" {
		return nil
	}
	return c.session.update(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(sdk.ToolCallStatusCompleted)))
}
