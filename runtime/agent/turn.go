package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"amux/runtime/agent/builtin"
	"amux/skills"
)

const maxReplyBytes = 64 << 20

// An update is what the driver reads of a session/update.
type update struct {
	Type    string          `json:"sessionUpdate"`
	Content content         `json:"content"` // a tool call's is a list, and is skipped
	Input   json.RawMessage `json:"rawInput"`
	toolCall
}

// A turn gathers what an agent says between a prompt and its response.
type turn struct {
	cancelled <-chan struct{}
	ownAgent  bool // the agent is amux's own, so its notices are trusted
	finder    skillFinder
	sent      chan struct{} // closed once the prompt is on its way
	watchdog  *time.Timer   // ends the turn after too long a silence; each message resets it

	mu           sync.Mutex
	request      json.RawMessage // the prompt's id while it awaits its response, else nil
	on           func(Update)
	reply        []byte
	usage        Usage
	counted      bool // usage has had a report in this round trip
	newParagraph bool // the next text begins a paragraph
	stalled      bool // it was refused a call, and has said nothing since
	calls        map[acp.ToolCallId]toolCall
	order        []acp.ToolCallId                 // of calls
	earlier      Answer                           // before this round trip
	named        map[acp.ToolCallId][]skills.Name // the Skills whose SKILL.md each call names
	finalFrom    int                              // where in reply the words after the last call begin
}

// newTurn continues the answer so far.
func newTurn(cancelled <-chan struct{}, on func(Update), earlier Answer, ownAgent bool) *turn {
	if on == nil {
		on = func(Update) {}
	}
	return &turn{
		cancelled: cancelled, sent: make(chan struct{}), on: on, ownAgent: ownAgent,
		reply: []byte(earlier.Text), usage: earlier.Usage, earlier: earlier, newParagraph: true,
		calls: map[acp.ToolCallId]toolCall{}, named: map[acp.ToolCallId][]skills.Name{}, finalFrom: len(earlier.Text),
	}
}

func (t *turn) begin(request json.RawMessage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.request = request
	close(t.sent)
}

// answered ends the turn at exactly its response, so that what follows is no part of it.
func (t *turn) answered(request json.RawMessage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if bytes.Equal(request, t.request) {
		t.request = nil
	}
}

func (t *turn) end() (answer Answer, stalled bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.request = nil
	calls, loaded := []byte(t.earlier.Calls), t.earlier.Skills
	for _, id := range t.order {
		call := t.calls[id] // an agent may name a call's files only after it has begun
		calls = fmt.Appendf(calls, "%.200s", strings.ReplaceAll(cmp.Or(call.Name, call.Title, "tool"), "\n", " "))
		for _, at := range call.Locations {
			calls = fmt.Appendf(calls, " %.500q", at.Path)
		}
		calls = append(calls, '\n')
		if call.mayHaveRead() {
			loaded = withSkills(loaded, t.named[id]...)
		}
	}
	text := string(t.reply)
	final := strings.TrimSpace(text[min(t.finalFrom, len(text)):])
	return Answer{Text: text, Final: final, Skills: loaded, Usage: t.usage, Calls: string(calls)}, t.stalled
}

func (t *turn) refuse() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stalled = true
}

func (t *turn) apply(u update) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.request == nil {
		return nil
	}
	switch u.Type {
	case "agent_message_chunk":
		var retracted int
		if u.Meta.Get(builtin.RetractKey, &retracted) == nil && 0 < retracted && retracted <= len(t.reply) {
			t.reply = t.reply[:len(t.reply)-retracted]
			t.on(Update{Text: "\n\n"})
		}
		var notice Notice
		if t.ownAgent && u.Meta.Get(builtin.NoticeKey, &notice) == nil &&
			(notice == Forgot || notice == Clipped || notice == ImagesNotTaken) {
			t.on(Update{Notice: notice})
		}
		var refused builtin.RefusedTools
		if t.ownAgent && u.Meta.Get(builtin.RefusedKey, &refused) == nil && len(refused.Names) > 0 {
			t.on(Update{LeftOut: leftOut(refused)})
		}
		t.count(u.Meta)
		if words := u.Content.words(); words != "" {
			t.say(words)
		} else if file := u.Content.file(); file != nil {
			t.on(Update{File: file})
		}
	case "tool_call":
		t.calls[u.ID], t.order, t.newParagraph = u.toolCall, append(t.order, u.ID), true
		t.named[u.ID], t.finalFrom = t.finder.named(u.toolCall, u.Input), len(t.reply)
		t.on(Update{Tool: cmp.Or(u.Name, u.Title, "tool")})
	case "tool_call_update":
		t.calls[u.ID] = u.withDefaults(t.calls[u.ID])
		t.named[u.ID] = withSkills(t.named[u.ID], t.finder.named(u.toolCall, u.Input)...)
	}
	if len(t.reply) > maxReplyBytes {
		return fmt.Errorf("its reply passed %d MiB", maxReplyBytes>>20)
	}
	return nil
}

func (t *turn) say(text string) {
	if t.newParagraph && len(t.reply) > 0 {
		for _, gap := range []string{"\n", "\n\n"} {
			if !bytes.HasSuffix(t.reply, []byte(gap)) {
				text = "\n" + text
			}
		}
	}
	t.reply, t.newParagraph, t.stalled = append(t.reply, text...), false, false
	t.on(Update{Text: text})
}

// describe adds what the agent said earlier about call. It reports false if
// the turn is over or cancelled, when no call may go ahead.
func (t *turn) describe(call toolCall) (toolCall, bool) {
	select {
	case <-t.cancelled:
		return call, false
	default:
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return call.withDefaults(t.calls[call.ID]), t.request != nil
}

// Usage is the tokens that a turn's model calls took, as the agent reported them.
type Usage struct {
	Known   bool // if false, nothing was reported, and the counts mean nothing
	Partial bool // some calls were not reported, so the counts are a lower bound

	Input  int // includes Cached
	Cached int
	Output int
}

// add takes a total, or 0, because OpenCode counts thinking only there, and so does Qwen Code on some models.
func (u *Usage) add(input, cached, output, total int) {
	u.Known, output = true, max(output, total-input)
	u.Input, u.Cached, u.Output = u.Input+max(input, 0), u.Cached+max(cached, 0), u.Output+max(output, 0)
}

// count adds the report of one model call, if meta has one. The caller holds t.mu.
func (t *turn) count(meta acp.Meta) {
	var call *struct {
		builtin.Usage
		Total int `json:"totalTokens"`
	}
	if meta.Get(builtin.UsageKey, &call) != nil || call == nil {
		return
	}
	t.counted = true
	if call.Input == nil {
		t.usage.Partial = true
		return
	}
	t.usage.add(*call.Input, call.Cached, call.Output, call.Total)
}

// total adds the usage in a prompt's response, unless the agent reported each
// call. There, input leaves out what was cached.
func (t *turn) total(usage *acp.Usage, agentName string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counted {
		return
	}
	if usage == nil {
		t.usage.Partial = t.usage.Known
		return
	}
	read, written := orZero(usage.CachedReadTokens), orZero(usage.CachedWriteTokens)
	t.usage.add(int(usage.InputTokens)+read+written, read, int(usage.OutputTokens), int(usage.TotalTokens))
	if strings.EqualFold(agentName, "opencode") && len(t.calls) > 0 { // it reports only the turn's last call
		t.usage.Partial = true
	}
}

func orZero(count *int64) int {
	if count == nil {
		return 0
	}
	return int(*count)
}
