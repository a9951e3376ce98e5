package change

import (
	"context"
	"regexp"

	"amux/gitops"
	"amux/skills"
	"amux/skills/exchange"
)

// into describes base to what was fetched from an address.
func (w writers) into(ctx context.Context, base *gitops.View, from gitops.Address) exchange.Library {
	asked := map[skills.Name]bool{}
	return exchange.Library{
		FS: base.FS, Pack: base.Pack, Models: w.core.Pipeline.Deployment.Models, Keys: w.core.Pipeline.Deployment.Keys,
		Imported: func(skill skills.Name) bool {
			if _, known := asked[skill]; !known {
				asked[skill] = w.lastTakenFrom(ctx, base, skill, from)
			}
			return asked[skill]
		},
	}
}

// takenFrom finds the source in the subject of an import, or of what /follow has published. A
// Skill that no expert follows has no origin, so this is the only record of where it came from.
var takenFrom = regexp.MustCompile(`^(?:Import \d.*? from|local/\S+: (?:follow|update from|repoint to)) (.+)$`)

// lastTakenFrom reports whether the last commit that changed a Skill took it from this address.
// If the history cannot be read, it says no, and so the Skill is kept.
func (w writers) lastTakenFrom(ctx context.Context, base *gitops.View, skill skills.Name, from gitops.Address) bool {
	commits, err := w.core.Library.Log(ctx, gitops.Query{From: base.Revision, Units: []skills.Unit{skills.SkillUnit(skill)}, Limit: 1})
	if err != nil || len(commits) == 0 {
		return false
	}
	match := takenFrom.FindStringSubmatch(commits[0].Subject)
	if match == nil {
		return false
	}
	source, err := gitops.ParseSource(match[1])
	return err == nil && source.SameSource(from)
}
