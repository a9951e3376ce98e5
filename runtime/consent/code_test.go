package consent

import (
	"testing"
	"time"

	"amux/runtime/turn"
)

func TestWhereACodeIsNeededOnlyABoundMessageConfirms(t *testing.T) {
	at := time.Now()
	s := State{Shown: Shown{ID: "preview", At: at}, Plan: Plan{ID: "plan", Terms: "terms", At: at}}
	bind := func(text string, about turn.PreviewID) Binding {
		return s.Bind(turn.Message{
			Conversation: turn.Conversation{ConfirmsByCode: true}, Sender: turn.Sender{Role: turn.Owner},
			Text: text, About: about, Written: at.Add(time.Second),
		})
	}
	for _, rule := range []Rule{Explicit, AnyLaterTurn} {
		if s.Confirms(bind("publish", ""), rule) || s.Confirms(bind("publish", "plan"), rule) || !s.Confirms(bind("publish", "preview"), rule) {
			t.Errorf("under %s, a preview is not confirmed by its own code alone", rule)
		}
	}
	if s.Allows(bind("confirm test", ""), Change{}, "terms") || !s.Allows(bind("confirm test", "plan"), Change{}, "terms") {
		t.Error("a plan is not confirmed by its code alone")
	}
}
