package experts

import (
	"context"
	"slices"
	"strings"

	"amux/runtime/turn"
)

// A Listing is what a person may name in a command.
type Listing struct {
	Experts []Expert
	Skills  []Skill
	Names   Names
}

// List returns the caller's Listing.
func (c *Catalog) List(ctx context.Context, caller turn.Caller) (l Listing, _ error) {
	all, err := c.Experts(ctx, caller)
	if err != nil {
		return l, err
	}
	l.Experts = ForPeople(all)
	if l.Skills, err = c.Skills(ctx, caller); err != nil {
		return l, err
	}
	l.Names, err = c.Names(ctx)
	return l, err
}

// takesSkill lists the commands, in a chat and in the shell, whose REF may also be skills/NAME.
var takesSkill = []string{"show", "diff", "history", "edit"}

// Complete returns, sorted, the values of a command's REF that begin with typed.
// They are plain names, and full ones only once what is typed can be nothing else.
func (l Listing) Complete(command, typed string) []string {
	var plain, full []string
	for _, expert := range l.Experts {
		plain, full = append(plain, l.Names.Short(expert.Ref)), append(full, expert.Ref.String())
	}
	if slices.Contains(takesSkill, command) {
		for _, skill := range l.Skills {
			plain = append(plain, Item{Skill: skill.Name}.String())
		}
	}
	differs := func(name string) bool { return !strings.HasPrefix(name, typed) }
	found := slices.DeleteFunc(plain, differs)
	if len(found) == 0 || strings.Contains(typed, "/") {
		found = append(found, slices.DeleteFunc(full, differs)...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}
