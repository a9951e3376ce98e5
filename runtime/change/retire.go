package change

import (
	"context"
	"fmt"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// Retire removes a local expert, and the Skills that only it uses. Restore brings it back.
func Retire(expert skills.Ref) Writer {
	return func(_ context.Context, base Base) (Edit, error) {
		profile, err := base.localProfile(expert)
		if err != nil {
			return Edit{}, err
		}
		reasons := base.pipeline.Deployment.Dependents(expert)
		for _, user := range base.Pack.Delegators(expert) {
			if user != expert.Name {
				reasons = append(reasons, refusal.Reason{Kind: refusal.Links,
					Message: fmt.Sprintf("%s: %s delegates to it; take it out of that expert's delegates", expert, user.Local())})
			}
		}
		if err := refuseIfNeeded(expert, "retired", reasons); err != nil {
			return Edit{}, err
		}
		units := []skills.Unit{skills.ProfileUnit(expert.Name)}
		for _, skill := range profile.Skills {
			if len(base.Pack.Users(skill)) == 1 {
				units = append(units, skills.SkillUnit(skill))
			}
		}
		return Edit{Operation: turn.Retire, Target: expert, Change: gitops.Change{Base: base.Revision, Remove: units}}, nil
	}
}
