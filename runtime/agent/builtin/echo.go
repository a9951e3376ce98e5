package builtin

import (
	"strings"

	"github.com/coder/acp-go-sdk"

	"amux/runtime/agent/internal/wire"
)

// An echo shows one answer as it arrives, over all the tries that it takes. A
// try that repeats what was shown adds only what is new, and one that departs
// from it takes its place.
type echo struct {
	notify   func(acp.SessionUpdate)
	shown    strings.Builder
	repeated int // how much of shown this try has said
}

func (e *echo) rewind() { e.repeated = 0 }

func (e *echo) say(piece string) {
	ahead := e.shown.String()[e.repeated:]
	switch {
	case strings.HasPrefix(ahead, piece):
	case strings.HasPrefix(piece, ahead):
		e.shown.WriteString(piece[len(ahead):])
		e.notify(acp.UpdateAgentMessageText(piece[len(ahead):]))
	default:
		e.replace(e.shown.String()[:e.repeated] + piece)
	}
	e.repeated += len(piece)
}

// finish takes back what only an earlier try said.
func (e *echo) finish() {
	if e.repeated < e.shown.Len() {
		e.replace(e.shown.String()[:e.repeated])
	}
}

func (e *echo) replace(text string) {
	update := acp.UpdateAgentMessageText(text)
	_ = update.AgentMessageChunk.Meta.Set(wire.RetractKey, e.shown.Len()) // a number always encodes
	e.shown.Reset()
	e.shown.WriteString(text)
	e.notify(update)
}
