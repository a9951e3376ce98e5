package suite

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"amux/skills"
)

// UncheckedKey is the warning for a key that looks like a check, and that nothing checks.
const UncheckedKey skills.WarningCode = "unchecked_key"

// likeACheck is wider than checkKey, since a wrong guess costs only a warning.
var likeACheck = regexp.MustCompile(checkKey.String() + `|contain|match|regex|pattern|forbid|prohibit|disallow|banned|` +
	`include|exclude|equal|exact|(start|end)swith|schema|trigger|grad|^(max|min|is)[a-z]*(len|word|char|line|json|call)`)

// noteUnchecked records those keys of a case, of its groups and of its turns that look like checks, and are not read.
// used are those of the case's own that are read besides the usual ones.
func (c *Case) noteUnchecked(written map[string]any, used []string) {
	o := asObject(written)
	usual := slices.Concat(ownKeys, expectedKeys, assertionKeys, requiredKeys, forbiddenKeys)
	if flattened(o).get(triggerKey) != nil {
		usual = slices.Concat(usual, skillKeys, []string{triggerKey})
	}
	note := func(part any, read []string) {
		keys, _ := part.(map[string]any)
		rest := asObject(part)
		rest.remove(read...)
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if rest.first(key) != nil && likeACheck.MatchString(foldKey(key)) {
				c.unchecked = append(c.unchecked, key)
			}
		}
	}
	note(written, slices.Concat(usual, used))
	for _, key := range groupKeys {
		note(o.get(key), usual)
	}
	turns := asList(o.first(turnKeys...))
	if last := len(turns) - 1; last >= 0 && o.first(promptKeys...) == nil { // only that turn is answered
		note(turns[last], usual)
		turns = turns[:last]
	}
	for _, turn := range slices.Concat(turns, asList(o.first(historyKeys...))) {
		note(turn, nil)
	}
}

// Unchecked returns a warning for each suite whose cases can run, but with keys that look like checks and are not.
func Unchecked(cases []Case) (warnings []skills.Warning) {
	keys := map[string]map[string]bool{}
	for _, c := range Ready(cases) {
		for _, key := range c.unchecked {
			if keys[c.Source] == nil {
				keys[c.Source] = map[string]bool{}
			}
			keys[c.Source][fmt.Sprintf("%.60q", key)] = true
		}
	}
	for _, source := range slices.Sorted(maps.Keys(keys)) {
		names := slices.Sorted(maps.Keys(keys[source]))
		if enough := 10; len(names) > enough {
			names = append(names[:enough], fmt.Sprintf("and %d more", len(names)-enough))
		}
		warnings = append(warnings, skills.Warning{Code: UncheckedKey, Path: source, Message: fmt.Sprintf(
			"amux does not check %s, so a case can pass without that; say it in assertions, must_contain, pattern or should_trigger",
			strings.Join(names, ", "))})
	}
	return warnings
}
