package bridge

import (
	"amux/runtime/turn"
	"amux/skills"
)

const (
	useCommand  = "/use"
	voteCommand = "/vote"
)

// A Button is a command that a chat can offer in one click. A click submits it as whoever clicked.
type Button struct{ Label, Command string }

// VoteButtons returns 👍 and 👎 for an expert's answer, and nothing for any other event.
func (e Event) VoteButtons() []Button {
	if e.Answer == "" {
		return nil
	}
	return []Button{{"👍", voteCommand + " up " + string(e.Answer)}, {"👎", voteCommand + " down " + string(e.Answer)}}
}

// UseButton returns the button for one of the event's Experts, if whoever asked for the list may use it.
func (e Event) UseButton(expert skills.Ref) (Button, bool) {
	return Button{e.Language.Pick("Use", "使用"), useCommand + " " + expert.String()}, e.Usable[expert]
}

// MemberMayClick reports whether a button's command is one for members in that conversation.
// A chat uses it to turn other clicks away quietly. The runtime still checks each command.
func MemberMayClick(in turn.Conversation, command string) bool {
	word, rest := firstWord(command)
	expert, err := skills.ParseRef(rest)
	return word == voteCommand || word == useCommand && err == nil && in.MemberExperts.Has(expert)
}
