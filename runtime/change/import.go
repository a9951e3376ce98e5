package change

import (
	"context"
	"fmt"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/origins"
	"amux/runtime/internal/pipeline"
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

// Count says in words how much there is to add.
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
func (s *Service) Import(ctx context.Context, caller turn.Caller, in Import, confirm func(Imported) (bool, error)) (Imported, error) {
	if err := caller.Authorize(); err != nil {
		return Imported{}, err
	}
	if err := s.core.Library.Valid(ctx); err != nil {
		return Imported{}, err
	}
	found, err := s.core.Library.Fetch(ctx, in.Fetch)
	if err != nil {
		return Imported{}, err
	}
	if in.Progress != nil {
		in.Progress("Checking", 0, -1)
	}
	var result Imported
	write := func(_ context.Context, base *gitops.View) (pipeline.Edit, error) {
		plan, err := found.Add(s.into(base), in.As)
		if err != nil {
			return pipeline.Edit{}, refusal.New(refusal.InvalidRequest, "Nothing was imported: %v.", err)
		}
		result = summarize(plan)
		return in.edit(base, plan, result), nil
	}
	const attempts = 50 // an attempt fails only if another writer has committed
	for attempt := 1; ; attempt++ {
		revision, err := s.core.Pipeline.AskAndCommit(ctx, caller, write, func(preview turn.Preview) (bool, error) {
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

func (s *Service) into(base *gitops.View) exchange.Library {
	return exchange.Library{FS: base.FS, Pack: base.Pack, Models: s.core.Pipeline.Deployment.Models}
}

// summarize leaves no list nil, so that JSON has no null.
func summarize(plan exchange.Plan) Imported {
	result := Imported{
		Experts: []skills.Ref{}, Skills: append([]skills.Name{}, plan.Skills...),
		Skipped: append([]exchange.Skip{}, plan.Skipped...), Warnings: []skills.Warning{},
	}
	for _, expert := range plan.Experts {
		result.Experts = append(result.Experts, expert.Name.Local())
	}
	return result
}

func (in Import) edit(base *gitops.View, plan exchange.Plan, summary Imported) pipeline.Edit {
	edit := pipeline.Edit{
		Operation: turn.Create, Subject: fmt.Sprintf("Import %s from %s", summary.Count(), in.From), Warnings: plan.Warnings,
		Change: gitops.Change{Base: base.Revision, Put: plan.Files, SkipDiff: true},
	}
	for i, ref := range summary.Experts {
		edit.Trailers = append(edit.Trailers, gitops.Trailer{Key: pipeline.ExpertTrailer, Value: ref.String()})
		if !in.Follow {
			continue
		}
		o := origins.Origin{Expert: ref, Source: in.From.String(), Path: in.Path, Part: plan.Experts[i].Part}
		if o.Subagent == "" && len(in.Only) > 0 {
			o.Only = o.Skills
		}
		edit.Origins = append(edit.Origins, o)
	}
	if in.Follow && len(plan.Experts) == 0 {
		edit.Warnings = append(edit.Warnings, skills.Warning{Code: nothingFollowed,
			Message: "only an expert can follow a source; import again with --follow and --as NAME to have one follow these Skills"})
	}
	return edit
}
