package sandbox

import (
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMaskingDoesNotDependOnHowAStreamIsSplit(t *testing.T) {
	masker := NewMasker(map[string]string{"SHORT": "xy", "LONG": "xyzzy", "UNSET": ""})
	want := strings.NewReplacer("xyzzy", "<secret LONG>", "xy", "<secret SHORT>")
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"x", "y", "z", "xyz", "zy", " ", "键", ""})).Draw(t, "pieces")
		var streamed strings.Builder
		w := masker.Writer(&streamed)
		for _, piece := range pieces {
			_, _ = io.WriteString(w, piece)
		}
		text := strings.Join(pieces, "")
		if w.Close() != nil || streamed.String() != want.Replace(text) || masker.Mask(text) != want.Replace(text) {
			t.Fatalf("%q gave %q and %q", text, streamed.String(), masker.Mask(text))
		}
	})
}

func TestAMemberGetsOnlyWhatIsMarked(t *testing.T) {
	t.Setenv("TEAM_WIKI", "w\r\n")
	config := Secrets{"WIKI": {Env: "TEAM_WIKI", Members: true}, "PAY": {Value: "p"}, "UNASKED": {Value: "u"}, "UNSET": {Env: "NO_SUCH_VARIABLE"}}
	for owner, want := range map[bool][]string{true: {"WIKI=w", "PAY=p", "UNSET", "UNKNOWN"}, false: {"WIKI=w", "PAY", "UNSET", "UNKNOWN"}} {
		if env, missing := config.Grant([]string{"WIKI", "PAY", "UNSET", "UNKNOWN"}, owner); !slices.Equal(append(env, missing...), want) {
			t.Errorf("owner %v: got %q, and lacks %q", owner, env, missing)
		}
	}
}

func TestAFaultyEntryIsExplainedWithoutItsValue(t *testing.T) {
	for says, config := range map[string]Secrets{
		"keep the value out of the name": {"sk-live": {Value: "x"}},
		"either env":                     {"A": {Env: "B", Value: "sk-live"}},
		"secrets.A: give it":             {"A": {}},
		"not the name of a variable":     {"A": {Env: "sk-live"}},
		"the sandbox sets":               {"PATH": {Value: "sk-live"}},
		"NUL":                            {"A": {Value: "sk-live\x00"}},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "sk-live") {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}
