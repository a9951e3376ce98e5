package builtin

import (
	"fmt"
	"testing"
)

func TestACountIsReadHoweverItIsWritten(t *testing.T) {
	const unknown = -1
	for written, want := range map[string]int{
		`10`: 10, `10.0`: 10, `1e1`: 10, `"10"`: 10, `"10.0"`: 10, `9.7`: 10,
		`null`: unknown, `-1`: unknown, `1e400`: unknown, `"NaN"`: unknown, `""`: unknown, `{"text": 10}`: unknown,
	} {
		for api, event := range map[interface{ read([]byte, *answer) error }]string{
			&chatAPI{}: `{"system_fingerprint": 7, "usage": {"prompt_tokens": %s, "completion_tokens": %[1]s, "prompt_tokens_details": []}}`,
			&responsesAPI{}: `{"type": "response.completed", "response": {"id": 7, ` +
				`"usage": {"input_tokens": %s, "output_tokens": %[1]s, "input_tokens_details": 0}}}`,
		} {
			a, got := &answer{}, unknown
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
	a := &answer{}
	for _, piece := range []string{
		`"index": 0.0, "id": "a", "function": {"name": "f"}`, `"index": 1.0, "id": "b", "function": {"name": "f"}`,
		`"index": 0.0, "function": {"arguments": "{}"}`, `"index": "1", "function": {"arguments": "[]"}`,
	} {
		if err := (&chatAPI{}).read([]byte(`{"choices": [{"delta": {"tool_calls": [{`+piece+`}]}}]}`), a); err != nil {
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
