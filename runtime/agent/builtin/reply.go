package builtin

import (
	"strings"

	"github.com/coder/acp-go-sdk"

	"amux/runtime/agent/model"
)

// A replyStream is the model.Listener that shows one answer as it arrives, over all its tries.
// A try that repeats what was shown adds only what is new, and one that departs
// from it takes its place.
type replyStream struct {
	notify    func(acp.SessionUpdate)
	shown     strings.Builder
	repeated  int  // how much of shown this try has said
	callsLeft *int // the turn's; each try takes one
}

func (r *replyStream) BeforeTry() error {
	if *r.callsLeft == 0 {
		return errOutOfCalls
	}
	*r.callsLeft--
	return nil
}

func (r *replyStream) Used(usage model.Usage) { r.notify(report(UsageKey, Usage(usage))) }

func (r *replyStream) Rewind() { r.repeated = 0 }

func (r *replyStream) Say(piece string) {
	ahead := r.shown.String()[r.repeated:]
	switch {
	case strings.HasPrefix(ahead, piece):
	case strings.HasPrefix(piece, ahead):
		r.shown.WriteString(piece[len(ahead):])
		r.notify(acp.UpdateAgentMessageText(piece[len(ahead):]))
	default:
		r.replace(r.shown.String()[:r.repeated] + piece)
	}
	r.repeated += len(piece)
}

// finish takes back what only an earlier try said.
func (r *replyStream) finish() {
	if r.repeated < r.shown.Len() {
		r.replace(r.shown.String()[:r.repeated])
	}
}

func (r *replyStream) replace(text string) {
	update := acp.UpdateAgentMessageText(text)
	_ = update.AgentMessageChunk.Meta.Set(RetractKey, r.shown.Len()) // a number always encodes
	r.shown.Reset()
	r.shown.WriteString(text)
	r.notify(update)
}

// report makes an update that tells amux something for which ACP has no field.
func report(key string, value any) acp.SessionUpdate {
	update := acp.UpdateAgentMessageText("")
	_ = update.AgentMessageChunk.Meta.Set(key, value) // notices and counts always encode
	return update
}
