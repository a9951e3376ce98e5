package consent

import "fmt"

// A Rule says which of an owner's later messages let an agent publish.
type Rule string

// The rules.
const (
	Explicit     Rule = "explicit"       // only one whose whole text says publish
	AnyLaterTurn Rule = "any-later-turn" // any, which leaves the judgment to the model
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Rule) UnmarshalText(text []byte) error {
	*r = Rule(text)
	if *r != Explicit && *r != AnyLaterTurn {
		return fmt.Errorf("%q is not a confirmation rule; use %s or %s", text, Explicit, AnyLaterTurn)
	}
	return nil
}
