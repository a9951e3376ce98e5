package skills

import (
	"maps"
	"strings"
	"testing"
)

func TestFork(t *testing.T) {
	const (
		copyProfile = "profiles/copy/profile.yaml"
		usesLocks   = "# Mine.\r\ndescription: d\r\n\r\nskills: [locks] # one\r\n"
		widened     = "format: 1\ndefaults: {agent: a, models: [m], permission: full}\n"
	)
	long := strings.Repeat("l", maxNameLength)
	taken := func(names ...string) texts {
		pack := texts{manifestFile: "format: 1\n"}
		for _, name := range names {
			pack["skills/"+name+"/SKILL.md"] = skillText(name, "Theirs.")
		}
		return pack
	}
	for name, c := range map[string]struct{ from, into, want texts }{
		"free names are kept, with every byte": {
			texts{dbaProfile: usesLocks, "skills/locks/a.png": "\x00"}, taken(),
			texts{copyProfile: usesLocks, locksSkill: skillText("locks", ""), "skills/locks/a.png": "\x00"},
		},
		"a taken name": {
			texts{dbaProfile: usesLocks}, taken("locks"),
			texts{copyProfile: strings.Replace(usesLocks, "locks", "copy-locks", 1), "skills/copy-locks/SKILL.md": skillText("copy-locks", "")},
		},
		"both names taken": {
			withKeys("skills: [locks]\n"), taken("locks", "copy-locks"),
			texts{copyProfile: described + "skills: [copy-locks-2]\n", "skills/copy-locks-2/SKILL.md": skillText("copy-locks-2", "")},
		},
		"taken by the source's own Skill": {
			texts{dbaProfile: described + "skills: [locks, copy-locks]\n", "skills/copy-locks/SKILL.md": skillText("copy-locks", "Own.")}, taken("locks"),
			texts{copyProfile: described + "skills: [copy-locks-2, copy-locks]\n", "skills/copy-locks/SKILL.md": skillText("copy-locks", "Own."), "skills/copy-locks-2/SKILL.md": skillText("copy-locks-2", "")},
		},
		"a long name is cut": {
			texts{dbaProfile: described + "skills: [" + long + "]\n", "skills/" + long + "/SKILL.md": skillText(long, "")}, taken(long),
			texts{copyProfile: described + "skills: [copy-" + long[5:] + "]\n", "skills/copy-" + long[5:] + "/SKILL.md": skillText("copy-"+long[5:], "")},
		},
		"wider defaults do not reach it": {
			nil, texts{manifestFile: widened},
			texts{copyProfile: described + "agent: \"\"\nmodels: []\npermission: read-only\n"},
		},
		"its own defaults go with it": {
			texts{manifestFile: widened}, taken(),
			texts{copyProfile: described + "agent: a\nmodels: [m]\npermission: full\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			from := sound(c.from).fs()
			source, _ := mustLoad(t, from).Profile("dba")
			files, err := Fork(from, source, "copy", mustLoad(t, c.into.fs()))
			if err != nil {
				t.Fatal(err)
			}
			got := texts{}
			for path, file := range files {
				got[path] = string(file.Data)
			}
			c.want["profiles/copy/prompt.md"] = "Be careful.\n"
			if !maps.Equal(got, c.want) {
				t.Errorf("got %q\nwant %q", got, c.want)
			}
			maps.Copy(got, c.into)
			if _, report := Load(got.fs()); len(report.Findings)+len(report.Warnings) > 0 {
				t.Error(report)
			}
		})
	}
}
