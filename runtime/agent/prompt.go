package agent

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"amux/runtime/agent/builtin"
	values "amux/runtime/turn"
	"amux/skills"
)

// Some presets end their turn when they are refused a tool call, without a word
// to the model or the user. They are told to go on, a few times.
const (
	continuePrompt = "[amux] Your permission does not allow that call. Go on without it, and say what you could not do."
	maxRefusals    = 4
)

// ServerKey marks a tool of an expert's MCP server, which the built-in agent may leave out.
const ServerKey = builtin.ServerKey

func leftOut(refused builtin.RefusedTools) *values.ServerProblem {
	problem := &values.ServerProblem{Server: refused.Server, Offered: refused.Remaining}
	for _, name := range refused.Names {
		problem.LeftOut = append(problem.LeftOut, fmt.Sprintf("%q (the model service refused a request that had it)", name))
	}
	return problem
}

// An Update is a sign of progress in a turn. One of its fields is set.
type Update struct {
	Text   string // a piece of the reply
	Tool   string // a tool call that has begun
	Notice Notice // something that the user must be told
	// File is a SentFile that is part of the answer, or the FileProblem that says why it cannot be delivered.
	File values.Post
	// LeftOut names tools that the agent goes without from now on.
	LeftOut *values.ServerProblem
}

// A Notice says that the model did not get all that it was sent. Each is raised
// at most once in a turn, and only by amux's own code, never by another agent.
type Notice string

// The notices.
const (
	Forgot         Notice = builtin.Forgot         // earlier messages no longer fit the model's context
	Clipped        Notice = builtin.Clipped        // this message was too long, so the model got only a part of it
	ImagesNotTaken Notice = builtin.ImagesNotTaken // the agent or its model takes no pictures
)

// A Prompt is what an agent is asked in one turn.
type Prompt struct {
	Text   string
	Images []Image
	// Earlier is what was said in the conversation without this agent, oldest first.
	Earlier []Exchange
}

// An Image is one picture of a Prompt.
type Image struct {
	MediaType string
	Data      []byte
}

// An Answer is the outcome of one turn.
type Answer struct {
	Text  string // the whole reply
	Final string // what it said after its last tool call
	Usage Usage
	// Calls has a line for each tool call, in order: its name, and the files that it named.
	Calls string
	// Skills are those that it loaded in this turn, each once, in order.
	Skills []skills.Name
}

// Ask runs one turn and returns its answer, also beside an error. The
// error is nil only if the turn ended normally. If on is not nil it gets each
// Update, one at a time and never after Ask has returned; it must not call
// Close. The pieces add up to the reply, except that the reply leaves out an
// answer that broke off and was begun anew.
//
// When ctx ends, the agent is asked to stop, and is killed if it does not.
// Ask then returns context.Cause(ctx). Any other error is an agent_failed refusal.
func (c *Conn) Ask(ctx context.Context, prompt Prompt, on func(Update)) (Answer, error) {
	text, meta, err := c.withEarlier(prompt)
	if err != nil {
		return Answer{}, err
	}
	if c.preamble != "" {
		text = strings.TrimRight(c.preamble, "\n") + "\n\n" + text
	}
	if c.process.Setup.Preset && strings.HasPrefix(strings.TrimSpace(text), "/") {
		text = "Message:\n\n" + text // or it is a command to the agent, and some of those change its permission
	}
	return c.askWithPictures(ctx, text, prompt.Images, meta, on)
}

// ask sends blocks, and tells a preset to go on after each call that it was refused.
func (c *Conn) ask(ctx context.Context, blocks []acp.ContentBlock, meta acp.Meta, on func(Update)) (Answer, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var answer Answer
	for range maxRefusals {
		t := newTurn(ctx.Done(), on, answer, c.process.Setup.isBuiltin())
		t.finder = c.finder
		err := c.roundTrip(ctx, giveUp, t, acp.PromptRequest{SessionId: c.id, Prompt: blocks, Meta: meta})
		var stalled bool
		if answer, stalled = t.end(); err != nil || !stalled || !c.process.Setup.Preset {
			return answer, err
		}
		blocks = []acp.ContentBlock{acp.TextBlock(continuePrompt)}
	}
	return answer, c.failure("keeps trying what its permission, %s, does not allow; ask for something else, or widen the expert's permission",
		c.permission)
}

// roundTrip sends one prompt, and returns once it is answered.
func (c *Conn) roundTrip(ctx context.Context, giveUp context.CancelCauseFunc, t *turn, prompt acp.PromptRequest) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	t.watchdog = time.AfterFunc(c.timeouts.silence, func() {
		giveUp(c.failure("gave no sign of life for %v, so its turn was stopped; send the message again", c.timeouts.silence))
	})
	defer t.watchdog.Stop()
	if !c.turn.CompareAndSwap(nil, t) {
		return c.failure("is still busy with another message; wait for its answer")
	}
	defer c.turn.Store(nil)

	answered := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-ctx.Done():
			c.interrupt(t, answered)
		case <-answered:
		}
	})
	response, err := acp.SendRequest[acp.PromptResponse](c.rpc, context.WithoutCancel(ctx), acp.AgentMethodSessionPrompt, prompt)
	close(answered)
	watcher.Wait()
	t.total(response.Usage, c.about.Name)

	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return c.explain(err)
	case response.StopReason != acp.StopReasonEndTurn:
		return c.stoppedEarly(response.StopReason)
	}
	c.preamble = "" // not sooner: an agent may forget a turn that failed
	return nil
}

// interrupt returns once the turn has been answered, if need be by killing the agent.
func (c *Conn) interrupt(t *turn, answered <-chan struct{}) {
	kill := time.AfterFunc(c.timeouts.cancel, func() {
		c.log.Warn().Msg("killing an agent that did not stop its turn")
		_ = c.Close() // its owner's Close gets the error
	})
	defer kill.Stop()
	select {
	case <-t.sent: // a cancel that overtook its prompt would mean nothing
		_ = c.rpc.SendNotification(context.Background(), acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: c.id})
		<-answered
	case <-answered:
	}
}

func (c *Conn) stoppedEarly(reason acp.StopReason) error {
	switch reason {
	case acp.StopReasonMaxTokens:
		if c.process.Setup.isBuiltin() {
			return c.failure("stopped at the model's limit on length (%s); ask for less at once, "+
				"or raise max_output_tokens for the agent in config.yaml", reason)
		}
		return c.failure("stopped at the model's limit on length (%s); ask it to go on, or for less at once", reason)
	case acp.StopReasonMaxTurnRequests:
		return c.failure("stopped at its limit of model calls in one turn (%s); ask it to go on, or for less at once", reason)
	case acp.StopReasonRefusal:
		return c.failure("stopped because the model declined to answer (%s); put the request another way", reason)
	default:
		return c.failure("stopped before it had finished (%q); send the message again", c.process.secrets.quote(string(reason)))
	}
}

// An Exchange is a question and its answer, from a turn that this agent had no part in.
type Exchange = builtin.Exchange

// withEarlier returns a prompt's text and its _meta, one of which holds the earlier exchanges.
// ACP has no way to add to a conversation, so any agent but the built-in one gets them as a quotation.
func (c *Conn) withEarlier(prompt Prompt) (text string, meta acp.Meta, err error) {
	if len(prompt.Earlier) == 0 {
		return prompt.Text, nil, nil
	} else if c.process.Setup.isBuiltin() {
		err = meta.Set(builtin.EarlierKey, prompt.Earlier)
		return prompt.Text, meta, err
	}
	var quoted strings.Builder
	for _, x := range prompt.Earlier {
		fmt.Fprintf(&quoted, "%s\n%s\nYou answered:\n%s\n\n", builtin.EarlierNote, Quote(x.Question), Quote(x.Answer))
	}
	return quoted.String() + prompt.Text, nil, nil
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\v", "\n", "\f", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// Quote marks every line of text for a prompt, so that none can pass for amux's or the owner's.
func Quote(text string) string {
	return "> " + strings.ReplaceAll(lineBreaks.Replace(text), "\n", "\n> ")
}
