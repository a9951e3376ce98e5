package builtin

import (
	"strings"

	"github.com/coder/acp-go-sdk"
)

// A replyStream shows one answer as it arrives, over all the tries that it takes. A
// try that repeats what was shown adds only what is new, and one that departs
// from it takes its place.
type replyStream struct {
	notify   func(acp.SessionUpdate)
	shown    strings.Builder
	repeated int // how much of shown this try has said
}

func (r *replyStream) rewind() { r.repeated = 0 }

func (r *replyStream) say(piece string) {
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
