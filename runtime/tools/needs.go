package tools

import (
	"context"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"slices"
	"strings"

	"amux/gitops"
	"amux/runtime/sandbox"
	"amux/skills"
)

// NeedsWarning is that of every warning of this package.
const NeedsWarning skills.WarningCode = "needs"

// A Machine is what this home's config provides.
type Machine struct {
	Secrets sandbox.Secrets
	Servers Servers
	// Run says why no configured agent and model suit a Profile, if none does.
	Run func(context.Context, skills.Profile) error
}

// OfChange checks the Profiles and the Skills that a change touches. A change to
// profile.yaml touches its expert's Skills too, since it says what they may do.
func (m Machine) OfChange(ctx context.Context, change *gitops.Preview) ([]skills.Warning, error) {
	var (
		profiles []skills.Profile
		touched  []skills.Name
	)
	for _, unit := range change.Units {
		name, _ := unit.Profile()
		if skill, isSkill := unit.Skill(); isSkill {
			touched = append(touched, skill)
		} else if profile, exists := change.After.Pack.Profile(name); exists {
			profiles = append(profiles, profile)
			if slices.Contains(change.Paths, string(unit)+"/profile.yaml") {
				touched = append(touched, profile.Skills...)
			}
		}
	}
	return m.check(ctx, change.After, profiles, touched)
}

// OfLibrary checks every expert of view, and its Skills.
func (m Machine) OfLibrary(ctx context.Context, view *gitops.View) ([]skills.Warning, error) {
	var used []skills.Name
	for _, profile := range view.Pack.Profiles() {
		used = append(used, profile.Skills...)
	}
	return m.check(ctx, view, view.Pack.Profiles(), used)
}

// check gives at most one warning for each Profile, and one for each Skill.
func (m Machine) check(ctx context.Context, view *gitops.View, profiles []skills.Profile, names []skills.Name) (warnings []skills.Warning, err error) {
	warn := func(unit skills.Unit, lacks []string) {
		if len(lacks) > 0 {
			warnings = append(warnings, skills.Warning{Code: NeedsWarning, Path: string(unit), Message: strings.Join(lacks, "; ")})
		}
	}
	for _, profile := range profiles {
		warn(skills.ProfileUnit(profile.Name), m.ofProfile(ctx, profile))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		skill, exists := view.Pack.Skill(name)
		if !exists {
			continue
		}
		var users []skills.Profile
		for _, user := range view.Pack.Users(name) {
			profile, _ := view.Pack.Profile(user)
			users = append(users, profile)
		}
		lacks, err := ofSkill(view.FS, skill, users)
		if err != nil {
			return nil, err
		}
		warn(skills.SkillUnit(name), lacks)
	}
	return warnings, nil
}

func (m Machine) ofProfile(ctx context.Context, p skills.Profile) (lacks []string) {
	// An expert that names neither runs wherever any does.
	if (p.Agent != "" || len(p.Models) > 0) && m.Run != nil {
		if err := m.Run(ctx, p); err != nil {
			lacks = append(lacks, fmt.Sprintf("it cannot run on this machine: %v", err))
		}
	}
	for _, name := range p.Secrets {
		if !m.Secrets.Has(name) {
			lacks = append(lacks, fmt.Sprintf("it asks for the secret %s, which has no value here (define it under secrets in config.yaml)", name))
		}
	}
	for _, name := range p.MCPServers {
		if err := m.Servers.Check(name); err != nil {
			lacks = append(lacks, fmt.Sprintf("it asks for the MCP server %s, but %v", name, err))
		}
	}
	return lacks
}

// ofSkill says what a Skill lacks on this machine, and what its users' Profiles do not ask for.
func ofSkill(fsys fs.FS, skill skills.Skill, users []skills.Profile) (lacks []string, err error) {
	declared, err := skills.RequirementsOf(fsys, skill.Name)
	if err != nil {
		return nil, err
	}
	found, err := readScripts(fsys, skill.Name)
	if err != nil {
		return nil, err
	}
	// mustAsk adds a need unless every user asks for it. No Profile asks for an unused Skill's.
	mustAsk := func(need, key string, asks func(skills.Profile) bool) {
		who := "an expert's"
		if at := slices.IndexFunc(users, func(p skills.Profile) bool { return !asks(p) }); at >= 0 {
			who = users[at].Name.Local().String() + "'s"
		} else if len(users) > 0 {
			return
		}
		lacks = append(lacks, fmt.Sprintf("%s (add `%s` to %s profile.yaml)", need, key, who))
	}
	if found.any {
		mustAsk("its scripts do not run", "scripts: offline", func(p skills.Profile) bool { return p.Scripts > skills.NoScripts })
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(append(declared.Keys, found.keys...)))) {
		mustAsk("it may need the key "+key, "secrets: ["+key+"]", func(p skills.Profile) bool { return slices.Contains(p.Secrets, key) })
	}
	for _, server := range declared.Servers {
		mustAsk("it names tools of the MCP server "+server, "mcp_servers: ["+server+"]", func(p skills.Profile) bool { return slices.Contains(p.MCPServers, server) })
	}
	for _, program := range declared.Programs {
		if _, err := exec.LookPath(path.Base(program)); err != nil {
			lacks = append(lacks, fmt.Sprintf("it needs the program %s, which is not on amux's PATH", program))
		}
	}
	return append(lacks, found.unrunnable...), nil
}
