package change

import (
	"cmp"
	"context"
	"fmt"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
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

// nameReused warns that a new expert takes the name of a retired one.
const nameReused skills.WarningCode = "name_reused"

// nameEffects records each new expert whose name another once had, so that it inherits nothing.
func (p *Pipeline) nameEffects(ctx context.Context, edit Edit, result *gitops.Preview) (effects experts.Effects, _ error) {
	if edit.Operation != turn.Create && edit.Operation != turn.Rename {
		return experts.Effects{Warnings: edit.pulledNames()}, nil
	}
	lineage, err := p.Library.Lineage(ctx, result.Before)
	if err != nil {
		return effects, err
	}
	for _, unit := range result.Units {
		name, _ := unit.Profile()
		former := lineage.Named(name)
		if !former.Known() || exists(result.Before, unit) {
			continue
		}
		if edit.Operation == turn.Create {
			effects.Trailers = append(effects.Trailers, gitops.Trailer{Key: gitops.ReusesNameTrailer, Value: name.Local().String()})
		}
		if former.Retired() && former.Name() == name {
			effects.Warnings = append(effects.Warnings, skills.Warning{Code: nameReused, Path: string(unit), Message: fmt.Sprintf(
				"a retired expert was called %s; this one gets none of its settings or history, and that one cannot be restored while this one has the name", name.Local())})
		}
	}
	return effects, nil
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
	for _, change := range e.nameChanges() {
		if change.Frees() && change.To == expert {
			return change.From
		}
	}
	if from := cmp.Or(e.renamedFrom(), e.Source); expert == e.Target.Name && from.Namespace == skills.Local {
		return from.Name
	}
	return expert
}
