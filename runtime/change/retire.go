package change

import (
	"context"
	"fmt"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/pipeline"
	"amux/runtime/turn"
	"amux/skills"
)

// Retire previews removing a local expert, and the Skills that only it uses. Restore brings it back.
func (s *Service) Retire(ctx context.Context, caller turn.Caller, expert skills.Ref) error {
	return s.core.Sessions.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		return call.Preview(ctx, s.writers.retiring(caller, expert))
	})
}

func (w writers) retiring(caller turn.Caller, expert skills.Ref) pipeline.Writer {
	return func(_ context.Context, base *gitops.View) (pipeline.Edit, error) {
		profile, err := localProfile(caller, base, expert)
		if err != nil {
			return pipeline.Edit{}, err
		}
		reasons := w.core.Pipeline.Deployment.Dependents(expert)
		for _, user := range base.Pack.Delegators(expert) {
			if user != expert.Name {
				reasons = append(reasons, refusal.Reason{Kind: refusal.Links,
					Message: fmt.Sprintf("%s: %s delegates to it; take it out of that expert's delegates", expert, user.Local())})
			}
		}
		if err := refuseIfNeeded(expert, "retired", reasons); err != nil {
			return pipeline.Edit{}, err
		}
		units := []skills.Unit{skills.ProfileUnit(expert.Name)}
		for _, skill := range profile.Skills {
			if len(base.Pack.Users(skill)) == 1 {
				units = append(units, skills.SkillUnit(skill))
			}
		}
		return pipeline.Edit{Operation: turn.Retire, Target: expert, Change: gitops.Change{Base: base.Revision, Remove: units}}, nil
	}
}
