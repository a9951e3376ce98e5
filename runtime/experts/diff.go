package experts

import (
	"context"
	"slices"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// A Difference is git's diff of an expert and its Skills between two revisions, with its keys hidden.
type Difference struct {
	Expert skills.Ref
	// From is empty if To is the library's first revision.
	From, To gitops.Revision
	Diff     string
}

// Diff returns to an owner what differs from one revision of a local expert to another, each named as
// for Former. With only the first, it is what that revision changed; with neither, what the last did.
func (c *Catalog) Diff(ctx context.Context, caller turn.Caller, expert skills.Ref, first, second string) (Difference, error) {
	if err := caller.Authorize(); err != nil {
		return Difference{}, err
	}
	p, err := c.pastOf(ctx, caller, expert)
	if err != nil {
		return Difference{}, err
	}
	d := Difference{Expert: expert}
	if d.To, err = p.resolve(ctx, first); err != nil {
		return d, err
	}
	if d.From = p.lineage.Before(d.To); second != "" {
		d.From = d.To
		if d.To, err = p.resolve(ctx, second); err != nil {
			return d, err
		}
	}
	from, to, err := p.parts(ctx, d.From, d.To)
	if err != nil {
		return d, err
	}
	diff, err := p.library.Differ().Parts(ctx, from, to)
	d.Diff = c.Keys.Hider("")(diff)
	return d, err
}

// parts returns what to compare of two revisions. Where the expert did not exist, that is nothing.
func (p past) parts(ctx context.Context, from, to gitops.Revision) (_, _ gitops.Part, err error) {
	var sides [2]Former
	for i, revision := range []gitops.Revision{from, to} {
		// If it existed at neither, at says so.
		if _, existed := p.id.NameAt(revision); existed || i == 1 && sides[0].View == nil {
			if sides[i], err = p.at(ctx, revision); err != nil {
				return gitops.Part{}, gitops.Part{}, err
			}
		}
	}
	var parts [2]gitops.Part
	for i, side := range sides {
		if side.View == nil {
			continue
		}
		// A Skill that it takes up or drops is shown only as far as the Skill itself differs.
		both := skills.Profile{Name: side.Profile.Name, Skills: slices.Concat(sides[0].Profile.Skills, sides[1].Profile.Skills)}
		parts[i] = gitops.Part{View: side.View, Units: both.Units()}
		if err := p.caller.MaySee(side.labels.Labels(parts[i].Units...)); err != nil {
			return gitops.Part{}, gitops.Part{}, err
		}
	}
	return parts[0], parts[1], nil
}
