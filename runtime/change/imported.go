package change

import (
	"context"
	"regexp"
	"slices"

	"amux/gitops"
	"amux/gitops/source"
	"amux/skills"
	"amux/skills/interop"
)

// into describes base to what was fetched from an address.
func (p *Pipeline) into(ctx context.Context, base *gitops.View, from source.Address) interop.Library {
	asked := map[skills.Name]bool{}
	return interop.Library{
		FS: base.FS, Pack: base.Pack, Models: p.Deployment.Models, Keys: p.Deployment.Keys,
		Imported: func(skill skills.Name) bool {
			if _, known := asked[skill]; !known {
				asked[skill] = p.wasTakenFrom(ctx, base, skills.SkillUnit(skill), from, 1)
			}
			return asked[skill]
		},
		EverImported: func(unit skills.Unit) bool { return p.wasTakenFrom(ctx, base, unit, from, searchedCommits) },
	}
}

// searchedCommits is how far back in a Unit's history its import is looked for.
const searchedCommits = 1000

// takenFrom finds the source in the subject of an import, or of what /follow has published. A
// Skill that no expert follows has no origin, so this is the only record of where it came from.
var takenFrom = regexp.MustCompile(`^(?:Import \d.*? from|local/\S+: (?:follow|update from|repoint to)) (.+)$`)

// wasTakenFrom reports whether one of the last commits that changed a Unit took it from this address.
// If the history cannot be read, it says no, and so the Unit is kept.
func (p *Pipeline) wasTakenFrom(ctx context.Context, base *gitops.View, unit skills.Unit, from source.Address, last int) bool {
	commits, err := p.Library.Log(ctx, gitops.Query{From: base.Revision, Units: []skills.Unit{unit}, Limit: last})
	return err == nil && slices.ContainsFunc(commits, func(commit gitops.Commit) bool {
		match := takenFrom.FindStringSubmatch(commit.Subject)
		if match == nil {
			return false
		}
		address, err := source.Parse(match[1])
		return err == nil && address.SameSource(from)
	})
}
