package agent

import (
	"strings"

	"github.com/coder/acp-go-sdk"

	"amux/runtime/agent/builtin"
)

// Usage is the tokens that a turn's model calls took, as the agent reported them.
type Usage struct {
	Known   bool // if false, nothing was reported, and the counts mean nothing
	Partial bool // some calls were not reported, so the counts are a lower bound

	Input  int // includes Cached
	Cached int
	Output int
}

func (u *Usage) add(input, cached, output int) {
	u.Known = true
	u.Input, u.Cached, u.Output = u.Input+max(input, 0), u.Cached+max(cached, 0), u.Output+max(output, 0)
}

// count adds the report of one model call, if meta has one. The caller holds t.mu.
func (t *turn) count(meta acp.Meta) {
	var call *builtin.Usage
	if meta.Get(builtin.UsageKey, &call) != nil || call == nil {
		return
	}
	t.counted = true
	if call.Input == nil {
		t.usage.Partial = true
		return
	}
	t.usage.add(*call.Input, call.Cached, call.Output)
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
	t.usage.add(int(usage.InputTokens)+read+written, read, int(usage.OutputTokens))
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
