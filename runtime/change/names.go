package change

import (
	"cmp"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/skills"
)

// A Mention is a key of the config that names an expert.
type Mention struct {
	Key    string
	Expert skills.Ref
}

// Dependents lists what names an expert from outside the library, and so could not follow a change of its name.
func (d Deployment) Dependents(expert skills.Ref) (reasons []refusal.Reason) {
	for _, bot := range d.Bots {
		if bot.Expert == expert {
			reasons = append(reasons, reason(refusal.Links, expert.Name, "the bot %s runs it; give the bot another expert in config.yaml", bot.Name))
		}
	}
	for _, mention := range d.Mentions {
		if mention.Expert == expert {
			reasons = append(reasons, reason(refusal.Links, expert.Name, "%s in config.yaml names it; take it out there", mention.Key))
		}
	}
	return reasons
}

// renamedFrom returns what e's target was called, or the zero Ref unless e renames it.
func (e Edit) renamedFrom() skills.Ref {
	if e.Change.RenamedFrom == "" {
		return skills.Ref{}
	}
	return e.Change.RenamedFrom.Local()
}

// startsAs returns the local expert whose files an expert has before e's patch: the one that e renames or copies to it, or else itself.
func (e Edit) startsAs(expert skills.Name) skills.Name {
	for _, change := range e.rules.names {
		if change.Frees() && change.To == expert {
			return change.From
		}
	}
	if from := cmp.Or(e.renamedFrom(), e.Source); expert == e.Target.Name && from.Namespace == skills.Local {
		return from.Name
	}
	return expert
}

// frees reports whether the changes take a name from its expert. Any expert that has the name afterwards is another.
func frees(changes []gitops.NameChange, name skills.Name) bool {
	return slices.ContainsFunc(changes, func(c gitops.NameChange) bool { return c.Frees() && c.From == name })
}
