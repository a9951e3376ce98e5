package skills

import (
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain makes the properties repeatable. -rapid.seed=0 explores.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "500")); err != nil {
		panic(err)
	}
	m.Run()
}

// Few names, so that Units refer to each other. The last two collide.
var someNames = []Name{"a", "b", "c", "ss", "ß"}

var someUnit = rapid.Custom(func(t *rapid.T) Unit {
	name := rapid.SampledFrom(someNames).Draw(t, "name")
	return rapid.SampledFrom([]Unit{SkillUnit(name), ProfileUnit(name), ManifestUnit}).Draw(t, "unit")
})

// drawUnit replaces a Unit of pack with other files, or with none. They may break the Contract.
func drawUnit(t *rapid.T, pack texts, unit Unit) {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	other := func() string { return string(rapid.SampledFrom(someNames).Draw(t, "other")) }
	placed := func(indent string) string {
		return indent + pick("", "agent: x", "agent: ''") + "\n" + indent + pick("", "models: [m]", "models: []") + "\n" +
			indent + pick("", "permission: full", "permission: read-only") + "\n"
	}
	maps.DeleteFunc(pack, func(path, _ string) bool { return strings.HasPrefix(path+"/", string(unit)+"/") })
	fate := pick("sound", "sound", "sound", "sound", "removed", "broken")
	if fate == "removed" {
		return
	}
	files := texts{}
	if name, ok := unit.Skill(); ok {
		files[unit.file(skillFile)] = skillText(pick(string(name), "other"), "[see](../"+other()+"/SKILL.md)")
		files[unit.file(pick("notes.md", "scripts/run"))] = ""
	} else if _, ok := unit.Profile(); ok {
		files[unit.file(promptFile)] = ""
		files[unit.file(profileFile)] = described + placed("") + pick("", "skills: ["+other()+"]\n") + pick("", "", "delegates: [local/"+other()+"]\n") +
			pick("", "labels: [hr]\nsettings: {n: {type: number, enum: [0, 1.5], default: 0}, b: {type: boolean, default: false}, s: {type: string, default: ''}}\n")
	} else {
		files[manifestFile] = "format: 1\ndefaults:\n" + placed("  ")
	}
	if fate == "broken" {
		files[pick(slices.Sorted(maps.Keys(files))...)] = pick("", "format: 2\n", "\xff", "a: b: c\n", described+"permission: root\n")
	}
	maps.Copy(pack, files)
}

func stored(t *rapid.T, pack *Pack) string {
	data, err := json.Marshal(pack)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// TestReviseAgreesWithLoad walks a Pack through changes, keeping most of the
// sound ones, and takes each step from an index that was stored and read back.
func TestReviseAgreesWithLoad(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		files := texts{manifestFile: "format: 1\n", "skills/C": "a loose file that is in the way of skills/c"}
		pack, _ := Load(files.fs())
		for range 12 {
			changed, touched := maps.Clone(files), rapid.SliceOfN(someUnit, 0, 3).Draw(t, "touched")
			for _, unit := range touched {
				drawUnit(t, changed, unit)
			}
			revised, got := pack.Revise(changed.fs(), touched)
			loaded, want := Load(changed.fs())
			want.Warnings = slices.DeleteFunc(want.Warnings, func(w Warning) bool {
				unit, _ := UnitOf(w.Path)
				return !slices.Contains(touched, unit)
			})
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("Revise reports %v\nLoad reports %v", got, want)
			}
			restored := new(Pack)
			if err := json.Unmarshal([]byte(stored(t, revised)), restored); err != nil {
				t.Fatal(err)
			}
			for _, p := range []*Pack{revised, restored} {
				if p.valid != want.OK() || !reflect.DeepEqual(p.Profiles(), loaded.Profiles()) || !slices.Equal(p.Skills(), loaded.Skills()) {
					t.Fatalf("got %s\nLoad gives %s", stored(t, p), stored(t, loaded))
				}
			}
			if want.OK() || rapid.IntRange(0, 9).Draw(t, "kept") == 9 {
				files, pack = changed, restored
			}
		}
	})
}

func TestReviseReadsNoOtherUnit(t *testing.T) {
	pack := mustLoad(t, sound(nil).fs())
	changed := locked{sound(withKeys("skills: [locks]\n")).fs(), locksSkill}
	if revised, report := pack.Revise(changed, []Unit{ProfileUnit("dba")}); !report.OK() || len(revised.Users("locks")) != 1 {
		t.Error(report)
	}
	if len(pack.Users("locks")) != 0 {
		t.Error("the earlier Pack changed")
	}
}
