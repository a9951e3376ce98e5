package builtin

import (
	"fmt"
	"slices"
	"strings"

	"amux/runtime/agent/model"
	"amux/skills/shorten"
)

// maxHistoryBytes is some 100,000 tokens. A smaller context is learnt from the endpoint's refusals.
const maxHistoryBytes = 400_000

const (
	minResultBytes = 500

	resultDropped = "(This result was dropped to save room. Call the tool again if you need it.)"
	resultCut     = "\n(The rest was cut to save room. Ask for less at once.)"
)

func turns(messages []model.Message) int {
	count := 0
	for _, m := range messages {
		if isUser(m) {
			count++
		}
	}
	return count
}

// clipOversized shortens a message that would push earlier ones out of the
// history. It keeps the start and the end, where the request usually is.
func clipOversized(text string, earlier []model.Message) (string, bool) {
	room := maxHistoryBytes - model.Size(earlier)
	if len(text) <= max(maxHistoryBytes/4, room*7/8) {
		return text, false
	}
	keep := max(room/4, minResultBytes)
	return fmt.Sprintf("%s\n\n[amux] This message was too long, so %d bytes were left out here.\n\n%s",
		shorten.Prefix(text, keep), len(text)-2*keep, strings.ToValidUTF8(text[len(text)-keep:], "")), true
}

// fit returns messages cut down to budget bytes, as far as that is possible
// without touching the last user message or parting a call from its result. It
// gives up, in order: the oldest turns, the last turn's oldest results, its
// oldest calls, and the ends of its newest results.
//
// It makes room for half a budget at once, and not just for what is new. The
// requests that follow then begin alike, and a service can take that from its cache.
func fit(messages []model.Message, budget int) []model.Message {
	messages = messages[firstKept(messages, budget):]
	if excess := model.Size(messages) - budget; excess > 0 {
		return fitTurn(slices.Clone(messages), excess, max(budget/2, 1))
	}
	return messages
}

// firstKept replays how the messages grew, and drops the oldest turns down to half of
// the budget each time that it was full. So one more message seldom moves the result.
func firstKept(messages []model.Message, budget int) (first int) {
	size, lastTurn := 0, 0
	for i, m := range messages {
		if isUser(m) {
			lastTurn = i
		}
		if size += model.Size(messages[i : i+1]); size <= budget {
			continue
		}
		for ; first < lastTurn && (size > budget/2 || !isUser(messages[first])); first++ {
			size -= model.Size(messages[first : first+1])
		}
	}
	return first
}

// fitTurn cuts excess bytes from one turn. Old results go in multiples of step.
func fitTurn(turn []model.Message, excess, step int) []model.Message {
	last := lastStep(turn)
	spare := (step - excess%step) % step
	for i := 1; i < last && excess+spare > 0; i++ {
		if saved := len(turn[i].Content) - len(resultDropped); isResult(turn[i]) && saved > 0 {
			turn[i].Content, excess = resultDropped, excess-saved
		}
	}
	keep := 1
	for ; keep < last && (excess > 0 || isResult(turn[keep])); keep++ {
		excess -= model.Size(turn[keep : keep+1])
	}
	if results := turn[last+1:]; excess > 0 && len(results) > 0 {
		share := max((model.Size(results)-excess)/len(results)-model.MessageOverhead, minResultBytes)
		for i, result := range results {
			if len(result.Content) > share {
				results[i].Content = shorten.Prefix(result.Content, share-len(resultCut)) + resultCut
			}
		}
	}
	return slices.Delete(turn, 1, keep)
}

// lastStep finds the last message that is not a tool's result.
func lastStep(messages []model.Message) int {
	last := len(messages) - 1
	for isResult(messages[last]) {
		last--
	}
	return last
}

func isUser(m model.Message) bool   { return m.Role == model.UserRole }
func isResult(m model.Message) bool { return m.Role == model.ToolRole }
