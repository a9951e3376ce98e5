package tools

import (
	"bytes"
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
	"amux/runtime/sandbox"
	"amux/skills"
	"amux/skills/suite"
)

// needsWarning marks a warning that an expert or a Skill lacks something on this machine.
const needsWarning skills.WarningCode = "needs"

// A Machine is what this home's config provides. Its methods warn of what experts need beyond that.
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
func (m Machine) check(ctx context.Context, view *gitops.View, profiles []skills.Profile, names []skills.Name) ([]skills.Warning, error) {
	var warnings []skills.Warning
	installed := onceInstalled(ctx)
	warn := func(unit skills.Unit, lacks []string) {
		if len(lacks) > 0 {
			warnings = append(warnings, skills.Warning{Code: needsWarning, Path: string(unit), Message: strings.Join(lacks, "; ")})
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
		lacks, err := ofSkill(view.FS, skill, users, installed)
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
			lacks = append(lacks, fmt.Sprintf("it asks for the secret %s, which has no value here (define it under secrets in config.yaml)",
				name))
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
func ofSkill(fsys fs.FS, skill skills.Skill, users []skills.Profile, installed func() []string) (lacks []string, err error) {
	declared, err := skills.RequirementsOf(fsys, skill.Name)
	if err != nil {
		return nil, err
	}
	found, err := surveyScripts(fsys, skill.Name)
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
	if missing := strings.Join(missingLibraries(found.inline, installed), ", "); missing != "" && hasUV() {
		mustAsk("its scripts declare "+missing+", which uv must download", "scripts: network",
			func(p skills.Profile) bool { return p.Scripts == skills.NetworkScripts })
	} else if missing != "" {
		lacks = append(lacks, "its scripts declare "+missing+", which this machine lacks (install uv, and set `scripts: network`)")
	}
	if missing := strings.Join(missingLibraries(found.listed, installed), ", "); missing != "" && found.any {
		lacks = append(lacks, "its requirements.txt lists "+missing+", which the python3 on amux's PATH lacks (install them there)")
	}
	if missing := strings.Join(found.packages, ", "); missing != "" && found.any {
		lacks = append(lacks, "its package.json lists "+missing+", which amux does not install (bundle them into the script)")
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(append(declared.Keys, found.keys...)))) {
		mustAsk("it may need the key "+key, "secrets: ["+key+"]", func(p skills.Profile) bool { return slices.Contains(p.Secrets, key) })
	}
	for _, server := range declared.Servers {
		mustAsk("it names tools of the MCP server "+server, "mcp_servers: ["+server+"]",
			func(p skills.Profile) bool { return slices.Contains(p.MCPServers, server) })
	}
	for _, program := range declared.Programs {
		if _, err := exec.LookPath(path.Base(program)); err != nil {
			lacks = append(lacks, fmt.Sprintf("it needs the program %s, which is not on amux's PATH", program))
		}
	}
	return append(lacks, found.unrunnable...), nil
}

// A scriptSurvey is what reading the scripts of one Skill shows of their needs.
type scriptSurvey struct {
	any        bool
	keys       []string // variables that they read, and that are named like keys
	unrunnable []string // why, once for each cause

	inline, listed []string // Python's requirements, in the scripts themselves and in a requirements.txt
	packages       []string // that a package.json names, and the Skill does not hold
}

// readManifest adds what a requirements.txt or a package.json asks for.
func (s *scriptSurvey) readManifest(fsys fs.FS, file string) error {
	data, err := fs.ReadFile(fsys, file)
	if path.Ext(file) == ".txt" {
		s.listed = append(s.listed, strings.Split(plainText(data), "\n")...)
		return err
	}
	for _, name := range nodePackages(data) {
		if _, err := fs.Stat(fsys, path.Join(path.Dir(file), "node_modules", name)); err != nil {
			s.packages = append(s.packages, name)
		}
	}
	return err
}

// keySuffixes end the names of the variables that hold keys.
var keySuffixes = []string{"_KEY", "_TOKEN", "_SECRET", "_PASSWORD"}

// keyRead matches a read of such a variable in Python, JavaScript, Ruby or a shell.
var keyRead = regexp.MustCompile(`(?:(?:environ(?:\.get)?|getenv|ENV)[(\[]\s*["']|process\.env\.|\$\{)` +
	`([A-Z][A-Z0-9_]*(?:` + strings.Join(keySuffixes, "|") + `))\b`)

func keysReadBy(script []byte) (keys []string) {
	// The pattern is slow, and most scripts read no key.
	if slices.ContainsFunc(keySuffixes, func(suffix string) bool { return bytes.Contains(script, []byte(suffix)) }) {
		for _, match := range keyRead.FindAllSubmatch(script, -1) {
			keys = append(keys, string(match[1]))
		}
	}
	return keys
}

func surveyScripts(fsys fs.FS, skill skills.Name) (found scriptSurvey, err error) {
	root, causes := string(skills.SkillUnit(skill)), map[string]bool{}
	err = fs.WalkDir(fsys, root, func(file string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, root+"/")
		switch base := path.Base(name); {
		case err != nil || entry.IsDir() || suite.Holds(file):
			return err
		case (base == "requirements.txt" || base == "package.json") && !strings.Contains(name, "node_modules/"):
			return found.readManifest(fsys, file)
		case path.Ext(name) != "" && !isScript(name, nil): // only a file with no extension has to be read to know
			return nil
		}
		data, err := fs.ReadFile(fsys, file)
		if err != nil || !isScript(name, data) {
			return err
		}
		found.any = true
		if _, err := interpreterFor(name, data); err != nil {
			if cause := strings.TrimPrefix(refusal.From(err).Message, name); !causes[cause] {
				causes[cause], found.unrunnable = true, append(found.unrunnable, err.Error())
			}
		}
		declared, err := metadataOf(name, data)
		if err != nil {
			found.unrunnable = append(found.unrunnable, fmt.Sprintf("the `# /// script` block of %s is not valid TOML (%v)", name, err))
		}
		found.inline, found.keys = append(found.inline, declared.Dependencies...), append(found.keys, keysReadBy(data)...)
		return nil
	})
	return found, err
}
