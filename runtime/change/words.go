package change

import (
	"path"
	"slices"
	"strings"

	"amux/gitops"
	"amux/skills"
)

// WordsOnly reports whether p changes nothing but its expert's instructions, and
// the Markdown of Skills that no other expert uses.
func (p *Proposal) WordsOnly() bool {
	// A script can act.
	if slices.ContainsFunc(p.Preview.Warnings, func(w skills.Warning) bool { return w.Code == gitops.ScriptChanged }) {
		return false
	}
	pack := p.Result.Before.Pack
	profile, _ := pack.Profile(p.Target.Name)
	return !slices.ContainsFunc(p.Result.Paths, func(name string) bool {
		unit, _ := skills.UnitOf(name)
		if skill, isSkill := unit.Skill(); isSkill {
			return !strings.EqualFold(path.Ext(name), ".md") || !slices.Equal(pack.Users(skill), []skills.Name{profile.Name})
		}
		own, inProfile := strings.CutPrefix(name, string(skills.ProfileUnit(profile.Name))+"/")
		return !inProfile || own == "profile.yaml" || !slices.Contains(profile.Instructions, own)
	})
}
