package hub

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"amux/gitops"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills/shorten"
)

// The assistant is told this much of a large library, which keeps the note to a few pages.
const (
	maxDescribed   = 40
	maxNamed       = 300
	maxDescription = 200 // characters
)

// directoryNote returns what the assistant has yet to be told of the experts that the sender may use, or "".
// The note comes with a message and not in the instructions, and only when it differs from the thread's
// last, so that what a model service has cached of the conversation stays good.
func (th thread) directoryNote(ctx context.Context, library *gitops.Library) (string, error) {
	if th.session.versionFor(th.caller.Sender).Expert != turn.Assistant || th.caller.MembersText {
		return "", nil
	}
	choices, err := experts.Directory(ctx, library, th.caller)
	if err != nil {
		return "", err
	}
	note := describeChoices(choices, cmp.Or(th.caller.Conversation.CommandMark, "/"), th.withOwner())
	if th.session.directories[th.folder] == note {
		return "", nil
	}
	return note, nil
}

// rememberDirectory records the note that the thread holds. After an empty one, it is told again.
func (th thread) rememberDirectory(note string) {
	s := th.session
	if s.directories == nil {
		s.directories = map[string]string{}
	}
	s.directories[th.folder] = note
}

// describeChoices quotes each description, so that none can pass for amux's own words.
func describeChoices(choices []experts.Choice, mark string, toOwner bool) string {
	var note strings.Builder
	fmt.Fprintf(&note, "Commands here begin with %q, as in %[1]shelp. ", mark)
	if len(choices) == 0 {
		return note.String() + "The sender may use no other expert; an owner can offer some."
	}
	fmt.Fprintf(&note, "If one of these experts fits a question, say so. The sender switches with %suse NAME", mark)
	if !toOwner {
		note.WriteString(", in a conversation that they began")
	}
	note.WriteString(":")
	for i, choice := range choices[:min(len(choices), maxNamed)] {
		note.WriteString("\n- " + choice.Name)
		if text := strings.Join(strings.Fields(choice.Description), " "); text != "" && i < maxDescribed {
			fmt.Fprintf(&note, ": %q", shorten.Runes(text, maxDescription, "…"))
		}
	}
	if len(choices) > maxDescribed {
		fmt.Fprintf(&note, "\nThere are %d in all, and %sexperts describes each.", len(choices), mark)
	}
	return note.String()
}
