package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"amux/skills"
)

const triggerKey = "should_trigger"

// skillKeys say which Skill a case's should_trigger is about.
var skillKeys = []string{"skill", "skill_name", "expected_skill"}

// addTrigger reads should_trigger. In a Skill's suite it is about that Skill, and a Profile's case names one.
func (c *Case) addTrigger(o object, unit skills.Unit) error {
	if o.get(triggerKey) == nil {
		return nil
	}
	wanted, ok := o.get(triggerKey).(bool)
	if !ok {
		return errors.New("its should_trigger is neither true nor false; write one of those, with no quotes")
	}
	name := skills.Name(path.Base(string(unit)))
	if unit != skills.SkillUnit(name) {
		if name, ok = skills.NameFrom(asText(o.first(skillKeys...))); !ok {
			return errors.New(`its should_trigger is about no Skill; add "skill": NAME, or move the case to that Skill's suite`)
		}
	}
	title := "should_trigger: it loads the Skill %s"
	if !wanted {
		title = "should_trigger: it does not load the Skill %s"
	}
	c.Checks = append(c.Checks, Check{fmt.Sprintf(title, name), nil,
		func(a Answer) bool { return slices.Contains(a.Skills, name) == wanted }})
	return nil
}

var (
	triggerFile = regexp.MustCompile(`(?i)(trigger|quer|eval.?set).*\.json$`)
	triggerText = regexp.MustCompile(`(?i)"should[_-]?trigger"`)
)

// triggerSuites returns the files beside a Unit's suite in which skill-creator and its like keep should_trigger cases.
func triggerSuites(pack fs.FS, folder string) (sources []string) {
	entries, _ := fs.ReadDir(pack, folder) // locate has reported a folder that cannot be read
	for _, entry := range entries {
		if source := path.Join(folder, entry.Name()); !entry.IsDir() && triggerFile.MatchString(entry.Name()) {
			if text, err := readText(pack, source); err != nil || triggerText.Match(text) {
				sources = append(sources, source)
			}
		}
	}
	return sources
}
