package gitops

import (
	"cmp"
	"strings"

	"amux/skills"
)

// A NameChange is what a pull does to one expert's name. The pull works it out from all the commits
// that it brings, and records it in its own, so that a Lineage need not read those.
type NameChange struct {
	From skills.Name // empty for a new expert, which takes a name that another has had
	To   skills.Name // empty if the expert is removed
	// Returns is set if the expert had been removed. It is a revision of main at which it was called From.
	Returns Revision
}

// NameChangeTrailer holds a NameChange, as "FROM[@RETURNS] TO", with "-" for no name.
const NameChangeTrailer = "Amux-Name-Change"

// startedTrailer is NameChangeTrailer for a commit that the library started from, whose id comes first.
const startedTrailer = "Amux-Started-Name-Change"

const noName = "-"

func (c NameChange) String() string {
	from := cmp.Or(string(c.From), noName)
	if c.Returns != "" {
		from += "@" + string(c.Returns)
	}
	return from + " " + cmp.Or(string(c.To), noName)
}

// Frees reports whether an expert of the library gives up the name From.
func (c NameChange) Frees() bool { return c.From != "" && c.Returns == "" }

// NameChanges returns those that the commit records. They happen all at once, so two experts can swap names.
func (c Commit) NameChanges() (changes []NameChange) {
	for _, trailer := range c.Trailers {
		if trailer.Key != NameChangeTrailer {
			continue
		}
		from, to, _ := strings.Cut(trailer.Value, " ")
		from, returns, _ := strings.Cut(from, "@")
		changes = append(changes, NameChange{From: nameOrNone(from), To: nameOrNone(to), Returns: Revision(returns)})
	}
	return changes
}

func nameOrNone(text string) skills.Name {
	if name, err := skills.ParseName(text); err == nil {
		return name
	}
	return ""
}
