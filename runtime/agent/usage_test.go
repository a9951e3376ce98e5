package agent

import (
	"testing"

	"amux/runtime/agent/model"
	standin "amux/testdata/standin/model"
)

func TestUsageIsSummedOrUnknown(t *testing.T) {
	t.Parallel()
	for api, want := range map[model.API]Usage{
		model.ResponsesAPI: {Known: true, Input: 2000, Cached: 800, Output: 100},
		model.ChatAPI:      {Partial: true}, // the stand-in reports none there
	} {
		m := startModel(t, inOrder(standin.Call("list_files", `{"path": "."}`)))
		conn := newRig(t, Config{BaseURL: m.URL, API: api, Models: []string{"m1"}}).start(Spec{})
		equal(t, must(conn.Ask(t.Context(), Prompt{Text: "go"}, nil)), Answer{Text: "Done.", Usage: want, Calls: "list_files \".\"\n"})
	}
}

func TestACommandReportsUsageButRaisesNoNotice(t *testing.T) {
	t.Parallel()
	conn := newRig(t, fake()).start(Spec{})
	answer := must(conn.Ask(t.Context(), Prompt{Text: "spend"}, func(u Update) { equal(t, u.Notice, "") }))
	equal(t, answer.Usage, Usage{Known: true, Input: 1000, Cached: 400, Output: 50})
}

func TestAnAgentWithoutOptionsGetsSetModel(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake("no-options"))
	contains(t, r.say(r.start(Spec{Model: "m2"}), "opening"), "session/set_model", `"modelId":"m2"`)
}
