package builtin

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/coder/acp-go-sdk"

	standin "amux/testdata/standin/model"
)

func TestARefusedServerToolCostsNoTurn(t *testing.T) {
	const one, all = "{wiki [wiki_get_all] 1}", "{wiki [wiki_get wiki_get_all] 0}{crm [crm_find] 0}"
	for _, c := range []struct{ bad, refusal, told string }{
		{"wiki_get_all", "Invalid schema for function 'wiki_get_all'", one},
		{"wiki_get_all", "Invalid 'tools[2].function.description': string too long.", one},
		{"wiki_get_all", "tools.2.custom.input_schema: JSON schema is invalid", one},
		{"wiki_get_all", "GenerateContentRequest.tools[0].function_declarations[2].parameters: missing field", one},
		{"wiki_get_all", "A tool has an unsupported schema", all},
		{"wiki_get_all", "That is offensive", ""},
		{"skill_run", "tools[0].parameters is invalid", ""},
		{"skill_run", "Invalid schema for function 'skill_run'", ""},
		{"skill_run", "A tool has an unsupported schema", ""},
	} {
		s, m := scripted(t, func(r standin.Request) standin.Move {
			if slices.Contains(r.ToolNames(), c.bad) {
				return standin.Status(400, c.refusal)
			}
			return standin.Text("Done.")
		})
		s.ownTools = nil
		for _, named := range [][2]string{{"", "skill_run"}, {"wiki", "wiki_get"}, {"wiki", "wiki_get_all"}, {"crm", "crm_find"}} {
			offered := newTool[struct{}](named[1], "A tool.", `{"type": "object", "properties": {}}`, nil)
			offered.server = named[0]
			s.ownTools = append(s.ownTools, offered)
		}
		told := ""
		s.notify = func(_ context.Context, update acp.SessionUpdate) {
			var refused RefusedTools
			if update.AgentMessageChunk.Meta.Get(RefusedKey, &refused) == nil && refused.Server != "" {
				told += fmt.Sprint(refused)
			}
		}
		for range 2 {
			if _, err := s.turn(t.Context(), "go"); (err == nil) != (c.told != "") {
				t.Errorf("%s: the turn ended with %v", c.refusal, err)
			}
		}
		if told != c.told || c.told != "" && len(m.Requests()) != 3 || c.told == "" && len(s.refused) > 0 {
			t.Errorf("%s: told %q in %d requests, and kept out %v", c.refusal, told, len(m.Requests()), namesOf(s.refused))
		}
	}
}
