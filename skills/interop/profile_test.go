package interop

import (
	"maps"
	"testing"

	"amux/skills"
)

var teamPack = tree{
	"pack.yaml":            "format: 1\ndefaults: {permission: workspace, models: [m1]}\n",
	"skills/maps/SKILL.md": described("maps"),
	"profiles/lead/profile.yaml": "# Ours.\r\ndescription: Leads.\r\nskills: [maps, gone]\r\ndelegates: [local/scout, local/ops, local/gone, builtin/reviewer]\r\n" +
		"scripts: network\r\nsecrets: [PAY]\r\nmcp_servers: [docs]\r\nlabels: [launch]\r\nsettings:\r\n  tone: {type: string}\r\n",
	"profiles/lead/prompt.md":     "Lead.",
	"profiles/lead/notes/a.md":    described("note"),
	"profiles/scout/profile.yaml": "description:   Scouts.\n\nmodels: []\npermission: read-only\n",
	"profiles/scout/prompt.md":    "Scout.",
}

func TestAPackBringsItsExpertsAndNoAccess(t *testing.T) {
	plan := teamPack.add(t, ".", tree{"profiles/ops/profile.yaml": "description: Ops.\npermission: read-only\nsecrets: [PAY]\n", "profiles/ops/prompt.md": ""})
	const lead = "# Ours.\ndescription: Leads.\nskills: [maps]\ndelegates: [local/scout, builtin/reviewer]\nlabels: [launch]\n" +
		"settings:\n  tone: {type: string}\nmodels: [m1]\npermission: read-only\n"
	if got := string(plan.Files["profiles/lead/profile.yaml"].Data); got != lead {
		t.Errorf("its profile.yaml is\n%s", got)
	}
	for _, name := range []string{"profiles/lead/notes/a.md", "profiles/scout/profile.yaml"} {
		if got := string(plan.Files[name].Data); got != teamPack[name] {
			t.Errorf("%s is %q", name, got)
		}
	}
	if got := codes(plan); len(plan.Experts) != 2 || got != "skill_missing delegate_dropped delegate_dropped tools_dropped key_dropped key_dropped key_dropped" {
		t.Errorf("%v, with warnings %s", plan.Experts, got)
	}
}

func TestANewerPackIsLeftOut(t *testing.T) {
	newer := maps.Clone(teamPack)
	newer["pack.yaml"] = "format: 2\n"
	checkFound(t, map[string]importCase{"format 2": {source: newer, at: "profiles/lead", skipped: tree{"profiles/lead": "newer amux"}}})
}

func TestFollowingAPackKeepsTheOwnersGrants(t *testing.T) {
	into := library(t, tree{"profiles/mine/profile.yaml": "description: Old.\nscripts: offline\nlabels: [hr]\n", "profiles/mine/prompt.md": ""})
	expert, _ := into.Pack.Profile("mine")
	plan, err := teamPack.read(t, ".").Refresh(into, expert, Part{Subagent: "lead"})
	if err != nil {
		t.Fatal(err)
	}
	got, _ := library(t, nil, plan.Files).Pack.Profile("mine")
	if got.Description != "Leads." || got.Scripts != skills.OfflineScripts || got.Secrets != nil || got.MCPServers != nil ||
		got.Permission != skills.ReadOnly || len(got.Labels) != 2 || plan.Experts[0].Subagent != "lead" {
		t.Errorf("%+v", got)
	}
}
