package change

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"amux/gitops/refusal"
)

// maxReason keeps a reason to a line of a history, in characters.
const maxReason = 500

// ParseReason returns text as the one line that a preview shows and its commit stores.
func ParseReason(text string) (string, error) {
	reason := strings.Join(strings.Fields(text), " ")
	if utf8.RuneCountInString(reason) > maxReason {
		return "", refusal.New(refusal.InvalidRequest, "A reason has at most %d characters. Say in one sentence why the expert changes.", maxReason)
	}
	for _, r := range reason {
		if !unicode.IsGraphic(r) {
			return "", refusal.New(refusal.InvalidRequest, "The reason holds %U, which the owner could not see. Leave it out.", r)
		}
	}
	return reason, nil
}
