package eval

import (
	"io/fs"
	"slices"

	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/suite"
)

// historyIncomplete warns that a saved case lacks some of the turns that came before its question.
const historyIncomplete skills.WarningCode = "history_incomplete"

// AddCase returns the change that adds the last question of a Session to its expert's suite, with
// the turns before it as its history, and one sentence that a good answer satisfies.
func AddCase(target skills.Ref, said []turn.Exchange, assertion string) (change.Writer, error) {
	last := len(said) - 1
	if err := experts.CheckTarget(target); err != nil {
		return nil, err
	}
	if last < 0 {
		return nil, refusal.New(refusal.NotFound, "This Session has no question to save yet. Ask the expert, then send /case.")
	}
	prompt, whole := said[last].InWords()
	if !whole {
		return nil, refusal.New(refusal.InvalidRequest,
			"That question came with a picture, or a file that is not all words, which /case cannot save, so nothing was saved. "+
				"Ask it again with what that shows in words, then send /case.")
	}
	history, incomplete := historyOf(said[:last], said[0].Number)
	draft := suite.Draft{Prompt: prompt, Assertions: []string{assertion}}
	for _, earlier := range history {
		question, _ := earlier.InWords()
		draft.History = append(draft.History,
			suite.Message{Role: "user", Text: question}, suite.Message{Role: "assistant", Text: earlier.Answer})
	}
	// The history may repeat whatever the Session has read, so the expert must carry those labels.
	write := appendCase(target, draft, experts.Reader{Knows: said[last].Labels})
	return write.With(func(e *change.Edit) {
		e.Subject = target.String() + ": add a saved test"
		if incomplete != "" {
			e.Warnings = append(e.Warnings, skills.Warning{Code: historyIncomplete, Message: incomplete})
		}
	}), nil
}

// historyOf returns the earlier turns that a case can hold, and says why if they are not all.
// first is the number of the oldest that is kept.
func historyOf(earlier []turn.Exchange, first int) (history []turn.Exchange, incomplete string) {
	for i, exchange := range slices.Backward(earlier) {
		if _, whole := exchange.InWords(); !whole {
			return earlier[i+1:], "an earlier question came with a picture or a file, which a case cannot hold, " +
				"so this one lacks that turn and those before it"
		}
	}
	if first > 1 {
		return earlier, "amux no longer has this Session's earliest turns, so the case lacks them"
	}
	return earlier, ""
}

func appendCase(target skills.Ref, draft suite.Draft, author experts.Reader) change.Writer {
	return change.Rewrite(target, author, func(base fs.FS) (before, after skills.Files, err error) {
		if before, after, err = suite.Append(base, skills.ProfileUnit(target.Name), draft); err != nil {
			err = refusal.New(refusal.InvalidRequest, "The case cannot be added to %v.", err)
		}
		return before, after, err
	})
}
