package eval

import (
	"fmt"
	"strings"

	"amux/runtime/turn"
)

// What an improver is told is bounded, so that it fits a model's context beside the expert.
const (
	maxShown = 40     // failing cases
	maxTold  = 60_000 // characters of all those cases together
	maxPart  = 4000   // characters of one text
)

// improverPrompt tells an improver the training cases that fail, the edits that were rejected, and what it may change.
func improverPrompt(b brief, editable []string, handle string) string {
	var failing []int
	for i, result := range b.best.results {
		if result.Runs.First(turn.CaseFailed) != nil {
			failing = append(failing, i)
		}
	}
	shown := failing[:min(maxShown, len(failing))]

	text := NewFencedPrompt()
	part := func(name, body string, room int) {
		if body != "" {
			text.Quote(name, Clip(body, room))
		}
	}
	fmt.Fprintf(text, "The expert passes %d of %d training runs. It fails %d cases, of which %d follow.\n",
		b.best.passed(), runsPerCase*len(b.training), len(failing), len(shown))
	for n, i := range shown {
		const partsPerCase = 4
		c, run, room := b.training[i], b.best.results[i].Runs.First(turn.CaseFailed), min(maxPart, maxTold/partsPerCase/len(shown))
		var wanted []string
		for _, check := range run.Checks {
			if !check.Passed {
				wanted = append(wanted, check.Name)
			}
		}
		part(fmt.Sprint("CASE ", n+1), c.Question(), room)
		part(fmt.Sprint("WANTED ", n+1), strings.Join(append(wanted, c.Sentences()...), "\n"), room)
		part(fmt.Sprint("ANSWER ", n+1), run.Answer, room)
		part(fmt.Sprint("GRADER ", n+1), run.Evidence, room)
	}
	for n, edit := range b.rejected {
		fmt.Fprintf(text, "\nThis edit was rejected, with %d runs passed. It is not in the files.", edit.passed())
		part(fmt.Sprint("REJECTED EDIT ", n+1), edit.patch, maxPart)
	}
	fmt.Fprintf(text, "\nYou may change only:\n- %s\n\nhandle: %s", strings.Join(editable, "\n- "), handle)
	return text.String()
}
