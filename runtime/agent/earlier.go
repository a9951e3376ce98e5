package agent

import (
	"fmt"
	"strings"

	"github.com/coder/acp-go-sdk"

	"amux/runtime/agent/builtin"
)

// An Exchange is a question and its answer, from a turn that this agent had no part in.
type Exchange = builtin.Exchange

// withEarlier returns a prompt's text and its _meta, one of which holds the earlier exchanges.
// ACP has no way to add to a conversation, so any agent but the built-in one gets them as a quotation.
func (c *Conn) withEarlier(prompt Prompt) (text string, meta acp.Meta, err error) {
	if len(prompt.Earlier) == 0 {
		return prompt.Text, nil, nil
	} else if c.process.Setup.isBuiltin() {
		err = meta.Set(builtin.EarlierKey, prompt.Earlier)
		return prompt.Text, meta, err
	}
	var quoted strings.Builder
	for _, x := range prompt.Earlier {
		fmt.Fprintf(&quoted, "%s\n%s\nYou answered:\n%s\n\n", builtin.EarlierNote, Quote(x.Question), Quote(x.Answer))
	}
	return quoted.String() + prompt.Text, nil, nil
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\v", "\n", "\f", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// Quote marks every line of text for a prompt, so that none can pass for amux's or the owner's.
func Quote(text string) string {
	return "> " + strings.ReplaceAll(lineBreaks.Replace(text), "\n", "\n> ")
}
