package agent

import (
	"encoding/json"
	"fmt"
	"testing"

	"amux/skills"
)

func TestAnAnswerNamesTheSkillsThatWereLoaded(t *testing.T) {
	t.Parallel()
	const locks = `"locations": [{"path": "/private/h/launch-1/profile/skills/locks/SKILL.md"}]`
	for _, c := range []struct{ begun, ended, want string }{
		{locks, `"status": "completed"`, "[locks]"},
		{`"kind": "read"`, locks, "[locks]"},
		{`"rawInput": {"command": "cat \"$AMUX_PROFILE_DIR\"/skills/sql/SKILL.md"}`, locks, "[sql locks]"},
		{locks, `"status": "failed"`, "[]"},
		{`"kind": "search"`, locks, "[]"},
		{`"locations": [{"path": "/work/profile/skills/locks/SKILL.md"}]`, `"kind": "read"`, "[]"},
		{`"title": "Read /h/launch-1/profile/skills/absent/SKILL.md"`, `"kind": "read"`, "[]"},
	} {
		turn := newTurn(nil, nil, Answer{}, false)
		turn.finder = newSkillFinder("/h/launch-1", []skills.Skill{{Name: "locks"}, {Name: "sql"}})
		turn.begin(json.RawMessage("1"))
		for _, fields := range []string{
			`"agent_message_chunk", "content": {"text": "Let me look."}`,
			`"tool_call", "toolCallId": "a", ` + c.begun, `"tool_call_update", "toolCallId": "a", ` + c.ended,
			`"agent_message_chunk", "content": {"text": "{}"}`,
		} {
			var u update
			equal(t, json.Unmarshal([]byte(`{"sessionUpdate": `+fields+`}`), &u), nil)
			equal(t, turn.apply(u), nil)
		}
		answer, _ := turn.end()
		equal(t, fmt.Sprint(answer.Skills), c.want)
		equal(t, answer.Final, "{}")
	}
}
