package change

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/gitops/source"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/interop"
)

// An Import asks to add a source's Skills and subagents to the library.
type Import struct {
	source.Request

	As     skills.Name // of one more expert, which uses the Skills
	Follow bool        // makes the source the origin of each new expert
	// Update also merges the source's changes into what came from it, and into the Skills that Only names.
	Update bool
	Prefer gitops.Preference // settles what conflicts in that
}

// Imported is what an Import adds. It has a Revision only once that is committed.
type Imported struct {
	Revision       gitops.Revision  `json:"revision"`
	Experts        []skills.Ref     `json:"experts"`
	Skills         []skills.Name    `json:"skills"`
	Updated        []skills.Name    `json:"updated,omitempty"` // the Skills that it merges into
	UpdatedExperts []skills.Ref     `json:"updated_experts,omitempty"`
	Skipped        []interop.Skip   `json:"skipped"`
	Warnings       []skills.Warning `json:"warnings"`
	// Diff is that of the whole import, and is made only if something is updated.
	Diff string `json:"-"`
	// Present says that the library already has some of what was found.
	Present bool `json:"-"`
}

// Empty reports whether there is nothing to add.
func (i Imported) Empty() bool {
	return len(i.Experts)+len(i.Skills)+len(i.Updated)+len(i.UpdatedExperts) == 0
}

// Refused reports whether all that was found is left out, and none of it for being here already.
func (i Imported) Refused() bool { return i.Empty() && !i.Present }

// Count says in words how much there is to add.
func (i Imported) Count() string {
	var counts []string
	count := func(n int, noun string) {
		if n == 1 {
			counts = append(counts, "1 "+noun)
		} else if n > 1 {
			counts = append(counts, fmt.Sprintf("%d %ss", n, noun))
		}
	}
	count(len(i.Experts), "expert")
	count(len(i.Skills), "Skill")
	count(len(i.UpdatedExperts), "updated expert")
	count(len(i.Updated), "updated Skill")
	return cmp.Or(strings.Join(counts, " and "), "0 Skills")
}

// nothingFollowed warns that an Import was to be followed, and makes no expert.
const nothingFollowed skills.WarningCode = "nothing_followed"

// Import adds all that it can in one commit, if confirm agrees. With nothing to
// add it does not ask. If main moves meanwhile, it works the import out again, and asks again.
func (p *Pipeline) Import(
	ctx context.Context, caller turn.Caller, in Import, confirm func(Imported) (bool, error),
) (Imported, error) {
	if err := caller.Authorize(); err != nil {
		return Imported{}, err
	}
	if err := p.Library.Valid(ctx); err != nil {
		return Imported{}, err
	}
	var err error
	if in.Request, err = source.Locate(ctx, in.Request); err != nil {
		return Imported{}, err
	}
	found, err := source.Fetch(ctx, p.Library.Home(), in.Request)
	if err != nil {
		return Imported{}, err
	}
	if in.Progress != nil {
		in.Progress("Checking", 0, -1)
	}
	var result Imported
	write := func(ctx context.Context, base Base) (Edit, error) {
		into := p.importer().into(ctx, base.View, in.From)
		if in.Update {
			var err error
			if into.Discarded, err = in.discarded(ctx, base); err != nil {
				return Edit{}, err
			}
		}
		plan, err := found.Add(into, in.As)
		if err != nil {
			return Edit{}, refusal.New(refusal.InvalidRequest, "Nothing was imported: %v.", err)
		}
		result = summarize(plan)
		edit := in.edit(base.View, plan, result)
		if in.Update {
			err = in.update(ctx, base, found, &edit, &result)
		}
		edit.Subject = fmt.Sprintf("Import %s from %s", result.Count(), in.From)
		return edit, err
	}
	owner := p.AtTerminal(caller, func(preview turn.Preview) (bool, error) {
		result.Warnings, result.Diff = append(result.Warnings, preview.Warnings...), preview.Diff
		return confirm(result)
	})
	const attempts = 50 // an attempt fails only if another writer has committed
	for attempt := 1; ; attempt++ {
		revision, err := p.Offer(ctx, owner, write)
		if refusal.Is(err, refusal.NoChange) {
			return result, nil
		} else if !refusal.Is(err, refusal.RevisionConflict) || attempt == attempts {
			result.Revision = revision
			return result, err
		}
	}
}

// summarize leaves no list nil, so that JSON has no null.
func summarize(plan interop.Plan) Imported {
	result := Imported{
		Experts: []skills.Ref{}, Skills: append([]skills.Name{}, plan.Skills...),
		Skipped: append([]interop.Skip{}, plan.Skipped...), Warnings: []skills.Warning{}, Present: plan.Present,
	}
	for _, expert := range plan.Experts {
		result.Experts = append(result.Experts, expert.Name.Local())
	}
	return result
}

func (in Import) edit(base *gitops.View, plan interop.Plan, summary Imported) Edit {
	edit := Edit{
		Operation: turn.Create, Warnings: plan.Warnings,
		Change: gitops.Change{Base: base.Revision, Put: plan.Files, SkipDiff: true},
	}
	if len(plan.Experts)+len(plan.Skills) == 0 {
		edit.Operation = turn.Edit
	}
	edit.Trailers = experts.SubagentTrailers(plan)
	names := sourceNames(plan.Skills...)
	for i, ref := range summary.Experts {
		names[skills.ProfileUnit(ref.Name)] = plan.Experts[i].Subagent
		edit.Trailers = append(edit.Trailers, gitops.Trailer{Key: gitops.ExpertTrailer, Value: ref.String()})
		if !in.Follow {
			continue
		}
		o := experts.Origin{Expert: ref, Source: in.From.String(), Path: in.Path, Part: plan.Experts[i].Part}
		if o.Subagent == "" && len(in.Only) > 0 {
			o.Only = o.Skills
		}
		edit.Origins = append(edit.Origins, o)
	}
	edit.taken = takings(experts.SourceRecord{From: in.From.String(), Path: in.Path, Only: len(in.Only) > 0}, plan.Files, names)
	if in.Follow && len(plan.Experts) == 0 {
		edit.Warnings = append(edit.Warnings, skills.Warning{Code: nothingFollowed,
			Message: "only an expert can follow a source; import again with --follow and --as NAME to have one follow these Skills"})
	}
	return edit
}
