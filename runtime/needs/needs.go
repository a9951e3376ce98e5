// Package needs says what an expert or a Skill lacks to work on this machine. A
// need is only ever a warning, since the library may be meant for another machine.
package needs

import (
	"context"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/script"
	"amux/runtime/secrets"
	"amux/runtime/toolproxy"
	"amux/skills"
)

// Code is that of every warning of this package.
const Code skills.WarningCode = "needs"

// A Machine is what this home's config provides.
type Machine struct {
	Secrets secrets.Config
	Servers toolproxy.Servers
	// Run says why no configured agent and model suit a Profile, if none does.
	Run func(context.Context, skills.Profile) error
}

// OfChange checks the experts that a change touches, and the Skills that it touches and nobody uses.
func (m Machine) OfChange(ctx context.Context, change *gitops.Preview) ([]skills.Warning, error) {
	var experts, unused []skills.Name
	pack := change.After.Pack
	for _, unit := range change.Units {
		if name, isProfile := unit.Profile(); isProfile {
			experts = append(experts, name)
		} else if name, isSkill := unit.Skill(); isSkill {
			users := pack.Users(name)
			if experts = append(experts, users...); len(users) == 0 {
				unused = append(unused, name)
			}
		}
	}
	slices.Sort(experts)
	return m.check(ctx, change.After, slices.Compact(experts), unused)
}

// OfLibrary checks every expert of view.
func (m Machine) OfLibrary(ctx context.Context, view *gitops.View) ([]skills.Warning, error) {
	var experts []skills.Name
	for _, profile := range view.Pack.Profiles() {
		experts = append(experts, profile.Name)
	}
	return m.check(ctx, view, experts, nil)
}

// check gives at most one warning for each expert, and one for each Skill.
func (m Machine) check(ctx context.Context, view *gitops.View, experts, unused []skills.Name) (warnings []skills.Warning, err error) {
	warn := func(unit skills.Unit, lacks []string) {
		if len(lacks) > 0 {
			warnings = append(warnings, skills.Warning{Code: Code, Path: string(unit), Message: strings.Join(lacks, "; ")})
		}
	}
	users, order := map[skills.Name][]skills.Profile{}, slices.Clone(unused)
	for _, name := range experts {
		profile, exists := view.Pack.Profile(name)
		if !exists {
			continue
		}
		warn(skills.ProfileUnit(name), m.ofProfile(ctx, profile))
		for _, skill := range profile.Skills {
			if users[skill] = append(users[skill], profile); len(users[skill]) == 1 {
				order = append(order, skill)
			}
		}
	}
	for _, name := range order {
		if skill, exists := view.Pack.Skill(name); exists {
			lacks, err := ofSkill(view.FS, skill, users[name])
			if err != nil {
				return nil, err
			}
			warn(skills.SkillUnit(name), lacks)
		}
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

// scripts is what the scripts of one Skill show.
type scripts struct {
	any        bool
	keys       []string // variables that they read, and that are named like keys
	unrunnable []string // why, once for each cause
}

// keyRead matches a read of a key's variable in Python, JavaScript, Ruby or a shell.
var keyRead = regexp.MustCompile(`(?:(?:environ(?:\.get)?|getenv|ENV)[(\[]\s*["']|process\.env\.|\$\{)([A-Z][A-Z0-9_]*_(?:KEY|TOKEN|SECRET|PASSWORD))\b`)

func readScripts(fsys fs.FS, skill skills.Name) (found scripts, err error) {
	root, causes := string(skills.SkillUnit(skill)), map[string]bool{}
	err = fs.WalkDir(fsys, root, func(file string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, root+"/")
		// Only a file with no extension has to be read to know whether it is a script.
		if err != nil || entry.IsDir() || strings.HasPrefix(name, "evals/") || path.Ext(name) != "" && !script.IsScript(name, nil) {
			return err
		}
		data, err := fs.ReadFile(fsys, file)
		if err != nil || !script.IsScript(name, data) {
			return err
		}
		found.any = true
		if _, err := script.Interpreter(name, data); err != nil {
			if cause := strings.TrimPrefix(refusal.From(err).Message, name); !causes[cause] {
				causes[cause], found.unrunnable = true, append(found.unrunnable, err.Error())
			}
		}
		for _, match := range keyRead.FindAllSubmatch(data, -1) {
			found.keys = append(found.keys, string(match[1]))
		}
		return nil
	})
	return found, err
}
