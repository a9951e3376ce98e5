package gitops

import (
	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/spelling"
)

// noExpert refuses a ref that v lacks. It does not know who is asking, so it never suggests a confidential expert.
func (v *View) noExpert(ref skills.Ref) error {
	var public []string
	labelling := v.Pack.Labelling()
	for _, profile := range v.Pack.Profiles() {
		if len(labelling) == 0 || len(labelling.Of(profile.Units()...)) == 0 {
			public = append(public, string(profile.Name))
		}
	}
	if near, ok := spelling.Nearest(string(ref.Name), public); ok {
		return refusal.New(refusal.NotFound, "There is no expert %s. Did you mean %s/%s?", ref, ref.Namespace, near)
	}
	return refusal.New(refusal.NotFound, "There is no expert %s. List the experts to see which there are.", ref)
}
