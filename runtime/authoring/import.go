package authoring

import (
	"context"
	"fmt"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/exchange"
)

// An Import asks to add a source's Skills and subagents to the library.
type Import struct {
	gitops.Fetch

	As     skills.Name // of one more expert, which uses the Skills
	Follow bool        // makes the source the origin of each new expert
}

// Imported is what an Import adds. It has a Revision only once that is committed.
type Imported struct {
	Revision gitops.Revision  `json:"revision"`
	Experts  []skills.Ref     `json:"experts"`
	Skills   []skills.Name    `json:"skills"`
	Skipped  []exchange.Skip  `json:"skipped"`
	Warnings []skills.Warning `json:"warnings"`
}

// Empty reports whether there is nothing to add.
func (i Imported) Empty() bool { return len(i.Experts)+len(i.Skills) == 0 }

// Count words how much there is to add.
func (i Imported) Count() string {
	count := func(n int, noun string) string {
		if n == 1 {
			return "1 " + noun
		}
		return fmt.Sprintf("%d %ss", n, noun)
	}
	switch {
	case len(i.Experts) == 0:
		return count(len(i.Skills), "Skill")
	case len(i.Skills) == 0:
		return count(len(i.Experts), "expert")
	}
	return count(len(i.Experts), "expert") + " and " + count(len(i.Skills), "Skill")
}

// nothingFollowed warns that an Import was to be followed, and makes no expert.
const nothingFollowed skills.WarningCode = "nothing_followed"

// Import adds all that it can in one commit, if confirm agrees. With nothing to
// add it does not ask. If main moves meanwhile, it works the import out again, and asks again.
func (e *Editor) Import(ctx context.Context, caller turn.Caller, in Import, confirm func(Imported) (bool, error)) (Imported, error) {
	if err := caller.Authorize(); err != nil {
		return Imported{}, err
	}
	if err := e.library.Valid(ctx); err != nil {
		return Imported{}, err
	}
	found, err := e.library.Fetch(ctx, in.Fetch)
	if err != nil {
		return Imported{}, err
	}
	if in.Progress != nil {
		in.Progress("Checking", 0, -1)
	}
	var result Imported
	write := func(_ context.Context, base *gitops.View) (edit, error) {
		plan, err := found.Add(e.into(base), in.As)
		if err != nil {
			return edit{}, refusal.New(refusal.InvalidRequest, "Nothing was imported: %v.", err)
		}
		result = summarize(plan)
		return in.edit(base, plan, result), nil
	}
	const attempts = 50 // each that fails is another writer's success
	for attempt := 1; ; attempt++ {
		revision, err := e.directly(ctx, caller, write, func(preview turn.Preview) (bool, error) {
			result.Warnings = append(result.Warnings, preview.Warnings...)
			return confirm(result)
		})
		if refusal.Is(err, refusal.NoChange) {
			return result, nil
		} else if !refusal.Is(err, refusal.RevisionConflict) || attempt == attempts {
			result.Revision = revision
			return result, err
		}
	}
}

func (e *Editor) into(base *gitops.View) exchange.Library {
	return exchange.Library{FS: base.FS, Pack: base.Pack, Models: e.deployment.Models}
}

// summarize leaves no list nil, so that JSON has no null.
func summarize(plan exchange.Plan) Imported {
	result := Imported{
		Experts: []skills.Ref{}, Skills: append([]skills.Name{}, plan.Skills...),
		Skipped: append([]exchange.Skip{}, plan.Skipped...), Warnings: []skills.Warning{},
	}
	for _, expert := range plan.Experts {
		result.Experts = append(result.Experts, local(expert.Name))
	}
	return result
}

func (in Import) edit(base *gitops.View, plan exchange.Plan, summary Imported) edit {
	edit := edit{
		operation: turn.Create, subject: fmt.Sprintf("Import %s from %s", summary.Count(), in.From), warnings: plan.Warnings,
		change: gitops.Change{Base: base.Revision, Put: plan.Files, SkipDiff: true},
	}
	for i, ref := range summary.Experts {
		edit.trailers = append(edit.trailers, gitops.Trailer{Key: expertTrailer, Value: ref.String()})
		if !in.Follow {
			continue
		}
		o := origin{Expert: ref, Source: in.From.String(), Path: in.Path, Part: plan.Experts[i].Part}
		if o.Subagent == "" && len(in.Only) > 0 {
			o.Only = o.Skills
		}
		edit.origins = append(edit.origins, o)
	}
	if in.Follow && len(plan.Experts) == 0 {
		edit.warnings = append(edit.warnings, skills.Warning{Code: nothingFollowed,
			Message: "only an expert can follow a source; import again with --follow and --as NAME to have one follow these Skills"})
	}
	return edit
}

// Export returns an expert and its Skills as coding agents read them.
func (e *Editor) Export(ctx context.Context, caller turn.Caller, expert skills.Ref) (skills.Files, error) {
	if err := caller.Authorize(); err != nil {
		return nil, err
	}
	snapshot, err := e.visible(ctx, caller, expert)
	if err != nil {
		return nil, err
	}
	return exchange.Export(snapshot.FS, snapshot.Profile)
}
