package mcp

import (
	"fmt"

	"amux/runtime/experts"
)

// maxUsers keeps a Skill that very many experts use from filling a result.
const maxUsers = 50

// addMatches adds as many as fit, and says what it left out.
func (p *page) addMatches(matches experts.Matches) {
	var usersCut bool
	for i, match := range matches.Found {
		usersCut = usersCut || len(match.Experts) > maxUsers
		matches.Found[i].Experts = match.Experts[:min(maxUsers, len(match.Experts))]
	}
	p.Matches = leading(matches.Found, pageRoom)
	if matches.More || len(p.Matches) < len(matches.Found) {
		p.Truncated = fmt.Sprintf("These are only the first %d matches. To narrow the search, give a longer query, a target_ref or paths.", len(p.Matches))
	} else if usersCut {
		p.Truncated = fmt.Sprintf("A match lists only the first %d of its experts.", maxUsers)
	}
}
