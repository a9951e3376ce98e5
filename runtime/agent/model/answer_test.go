package model

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestACountIsReadHoweverItIsWritten(t *testing.T) {
	const unknown = -1
	for written, want := range map[string]int{
		`10`: 10, `10.0`: 10, `1e1`: 10, `"10"`: 10, `"10.0"`: 10, `9.7`: 10,
		`null`: unknown, `-1`: unknown, `1e400`: unknown, `"NaN"`: unknown, `""`: unknown, `{"text": 10}`: unknown,
	} {
		for api, event := range map[interface {
			read([]byte, *partialAnswer) error
		}]string{
			&chatFormat{}: `{"system_fingerprint": 7, "usage": {"prompt_tokens": %s, "completion_tokens": %[1]s, "prompt_tokens_details": []}}`,
			&responsesFormat{}: `{"type": "response.completed", "response": {"id": 7, ` +
				`"usage": {"input_tokens": %s, "output_tokens": %[1]s, "input_tokens_details": 0}}}`,
		} {
			a, got := &partialAnswer{}, unknown
			err := api.read(fmt.Appendf(nil, event, written), a)
			if a.usage.Input != nil {
				got = *a.usage.Input
			}
			if err != nil || got != want || a.usage.Output != max(want, 0) {
				t.Errorf("%T read %s as %d in and %d out, with %v", api, written, got, a.usage.Output, err)
			}
		}
	}
}

func TestAnIndexAndAStatusMayHaveADecimalPoint(t *testing.T) {
	a := &partialAnswer{}
	for _, piece := range []string{
		`"index": 0.0, "id": "a", "function": {"name": "f"}`, `"index": 1.0, "id": "b", "function": {"name": "f"}`,
		`"index": 0.0, "function": {"arguments": "{}"}`, `"index": "1", "function": {"arguments": "[]"}`,
	} {
		if err := (&chatFormat{}).read([]byte(`{"choices": [{"delta": {"tool_calls": [{`+piece+`}]}}]}`), a); err != nil {
			t.Fatal(err)
		}
	}
	if len(a.calls) != 2 || a.calls[0].arguments.String() != "{}" || a.calls[1].arguments.String() != "[]" {
		t.Errorf("the pieces were put together as %d calls, the first with %q", len(a.calls), a.calls[0].arguments.String())
	}
	if status := parseError([]byte(`{"error": {"code": 429.0, "message": "Slow down."}}`)).status; status != 429 {
		t.Errorf("the status is %d", status)
	}
}

func TestCallsArePutTogetherFromAnyChunks(t *testing.T) {
	piece := func(index *int, id, name, arguments string) callPiece {
		return callPiece{index: index, id: id, Function: Function{name, arguments}}
	}
	zero, one := new(0), new(1)
	for name, pieces := range map[string][]callPiece{
		"interleaved":    {piece(zero, "x", "a", "{"), piece(one, "y", "b", "{"), piece(zero, "", "", "}"), piece(one, "", "", "}")},
		"only ids":       {piece(nil, "x", "a", "{"), piece(nil, "y", "b", "{"), piece(nil, "x", "", "}"), piece(nil, "y", "", "}")},
		"one index":      {piece(zero, "x", "a", "{}"), piece(zero, "y", "b", "{"), piece(zero, "", "", "}")},
		"one id":         {piece(zero, "x", "a", "{}"), piece(one, "x", "b", "{}")},
		"neither":        {piece(nil, "", "a", "{"), piece(nil, "", "", "}"), piece(nil, "", "b", "{}")},
		"names repeated": {piece(zero, "x", "a", "{"), piece(zero, "", "a", "}"), piece(one, "y", "b", "{}")},
	} {
		var a partialAnswer
		for _, p := range pieces {
			a.addCall(p)
		}
		got := ""
		for _, c := range a.calls {
			got += c.name + c.arguments.String()
		}
		if got != "a{}b{}" || a.calls[0].id == a.calls[1].id {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestOnlyALeadingThoughtIsHidden(t *testing.T) {
	replies := map[string]string{
		"\n<think>秘密 </thin</think>\n\nYes.": "Yes.", "<think>unfinished": "",
		"Use <think>a</think> tags.": "Use <think>a</think> tags.", " <thin": " <thin",
	}
	rapid.Check(t, func(t *rapid.T) {
		cut := rapid.IntRange(1, 12).Draw(t, "bytes in a piece")
		for text, want := range replies {
			var filter thinkFilter
			got := ""
			for i := 0; i < len(text); i += cut {
				got += filter.visible(text[i:min(i+cut, len(text))])
			}
			if got += filter.rest(); got != want {
				t.Fatalf("%q showed as %q", text, got)
			}
		}
	})
}

func TestThinkingAndCachedTokensAreCounted(t *testing.T) {
	for usage, want := range map[string][3]int{
		`"prompt_tokens": 20, "completion_tokens": 424, "total_tokens": 1016`:                              {20, 0, 996},
		`"prompt_tokens": 20, "completion_tokens": 4, "prompt_tokens_details": {"cached_tokens": 9}`:       {20, 9, 4},
		`"prompt_tokens": 20, "completion_tokens": 4, "prompt_cache_hit_tokens": 9, "total_tokens": 0`:     {20, 9, 4},
		`"prompt_tokens": 20, "completion_tokens": 4, "cached_tokens": 9`:                                  {20, 9, 4},
		`"prompt_tokens": 20, "completion_tokens": 4, "cache_read_input_tokens": 900, "total_tokens": 924`: {920, 900, 4},
	} {
		a := &partialAnswer{}
		if err := (&chatFormat{}).read([]byte(`{"usage": {`+usage+`}}`), a); err != nil {
			t.Fatal(err)
		}
		if got := [3]int{*a.usage.Input, a.usage.Cached, a.usage.Output}; got != want {
			t.Errorf("%s gave %v", usage, got)
		}
	}
}
