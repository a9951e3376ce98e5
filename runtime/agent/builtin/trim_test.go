package builtin

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"amux/runtime/agent/model"
)

func drawHistory(t *rapid.T) (messages []model.Message, lastQuestion string) {
	for turn := range rapid.IntRange(1, 4).Draw(t, "turns") {
		lastQuestion = fmt.Sprint("question ", turn)
		messages = append(messages, model.Message{Role: model.UserRole, Content: lastQuestion})
		for step := range rapid.IntRange(0, 30).Draw(t, "steps") {
			calls := make([]model.ToolCall, rapid.IntRange(1, 3).Draw(t, "calls"))
			messages = append(messages, model.Message{Role: model.AssistantRole, ToolCalls: calls})
			for i := range calls {
				calls[i].ID = fmt.Sprint(turn, step, i)
				result := strings.Repeat("字", rapid.IntRange(1, 2000).Draw(t, "length"))
				messages = append(messages, model.Message{Role: model.ToolRole, ToolCallID: calls[i].ID, Content: result})
			}
		}
	}
	return messages, lastQuestion
}

func TestFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		messages, question := drawHistory(t)
		before, budget := slices.Clone(messages), rapid.IntRange(2000, 60_000).Draw(t, "budget")
		got := fit(messages, budget)
		switch {
		case !reflect.DeepEqual(messages, before):
			t.Fatal("the history itself was changed")
		case model.Size(messages) <= budget && !reflect.DeepEqual(got, messages):
			t.Fatal("a history that fits was cut")
		case model.Size(got) > budget:
			t.Fatalf("%d bytes are over the budget", model.Size(got))
		case !isUser(got[0]) || !slices.ContainsFunc(got, func(m model.Message) bool { return m.Content == question }):
			t.Fatal("a question is missing")
		case got[len(got)-1].ToolCallID != messages[len(messages)-1].ToolCallID:
			t.Fatal("the newest result is missing")
		}
		var calls, results []string
		for _, m := range got {
			for _, call := range m.ToolCalls {
				calls = append(calls, call.ID)
			}
			if isResult(m) && utf8.ValidString(m.Content) {
				results = append(results, m.ToolCallID)
			}
		}
		if !slices.Equal(calls, results) {
			t.Fatalf("the calls %q have the results %q", calls, results)
		}
	})
}

func TestAFullHistoryKeepsItsFrontForManyRequests(t *testing.T) {
	const budget, steps = 20_000, 50
	text := strings.Repeat("x", 500)
	for name, step := range map[string][]model.Message{
		"many turns": {{Role: model.AssistantRole, Content: text}, {Role: model.UserRole, Content: text}},
		"one turn":   {{Role: model.AssistantRole}, {Role: model.ToolRole, Content: text + text + text + text}},
	} {
		messages := []model.Message{{Role: model.UserRole, Content: "first"}}
		var before []model.Message
		cuts := 0
		for n := range steps {
			messages = append(messages, step...)
			messages[len(messages)-1].Content += fmt.Sprint(n)
			sent := fit(messages, budget)
			if len(sent) < len(before) || !reflect.DeepEqual(sent[:len(before)], before) && before != nil {
				cuts++
			}
			before = sent
		}
		if most := model.Size(messages) / (budget / 2); cuts == 0 || cuts > most {
			t.Errorf("%s: the front changed %d times, and should have 1 to %d times", name, cuts, most)
		}
	}
}
