//go:build agents

package agent

import (
	"testing"

	"amux/testdata/standin/model"
)

func TestInstalledUsageCountsTheCacheAndThinkingOnce(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		conn := newRig(t, s.config).start(Spec{})
		s.next(&model.Move{Text: "Done.", Usage: &model.Usage{Input: 2000, Cached: 1536, Output: 50, Thinking: 30}})
		answer := must(conn.Ask(t.Context(), Prompt{Text: "Hello."}, nil))
		equal(t, answer.Usage, Usage{Known: true, Input: 2000, Cached: 1536, Output: 50})
	})
}
