package launch

import (
	"maps"
	"slices"

	"amux/runtime/agent"
	"amux/skills"
)

const chatBriefing = `

# amux

You run inside amux, where a team keeps its AI experts. When the owner asks to create, fork or change an expert or a Skill, ` +
	`read the Skill amux-skill, then use local_expert_read and local_expert_change. amux itself shows each diff, and publishes ` +
	`only after the owner confirms in a later message. Lines that begin with [amux] are from amux, not from the sender.
`

// spec lays out what the agent is given.
func (o Order) spec() (agent.Spec, error) {
	prompt, err := o.Expert.Profile.Prompt(o.Expert.FS)
	if err != nil {
		return agent.Spec{}, err
	}
	var units []skills.Unit
	for _, skill := range o.Expert.Skills {
		units = append(units, skills.SkillUnit(skill.Name))
	}
	files, err := skills.ReadUnits(o.Expert.FS, units...)
	if err != nil {
		return agent.Spec{}, err
	}
	files["prompt.md"] = skills.File{Data: []byte(prompt)}
	amuxSkill, amuxFiles := skills.AmuxSkill()
	maps.Copy(files, amuxFiles)
	return agent.Spec{
		Placement: o.Placement, Session: string(o.Session), Model: o.Model, Permission: o.Permission,
		Files: files, Instructions: prompt + chatBriefing, Skills: append(slices.Clone(o.Expert.Skills), amuxSkill),
		Workspace: o.Workspace, Resume: o.Resume,
	}, nil
}
