package suite

import (
	"maps"
	"regexp"
	"slices"
)

// The names that suites give to each part. The first is the one that the Agent Skills format uses.
var (
	listKeys   = []string{"evals", "cases", "tests", "test_cases", "eval_cases", "evaluations", "scenarios"}
	idKeys     = []string{"id", "eval_id", "case_id", "test_id", "name", "eval_name"}
	promptKeys = []string{
		"prompt", "question", "query", "user_prompt", "user_input", "user_message", "user_request", "user_query",
		"input_prompt", "input", "task", "request", "instruction", "scenario",
	}
	historyKeys = []string{"history", "messages", "conversation"}
	turnKeys    = []string{"turns", "prompts"}                      // a whole conversation, in place of a prompt
	groupKeys   = []string{"input", "inputs", "setup", "execution"} // objects that hold more of a case's keys
	fileKeys    = []string{"files", "input_files"}
	fixtureKeys = []string{"fixture", "fixtures"} // a path, or else prose about one

	expectedKeys = []string{"expected_output", "ground_truth", "expected", "expected_answer", "expected_outcome",
		"expected_result", "expected_response"}
	ownKeys       = []string{"must_contain", "must_not_contain", "pattern", "json"}
	assertionKeys = []string{
		"assertions", "expectations", "expected_behavior", "expected_behaviors", "expected_behaviour", "expected_behaviours",
		"assert", "asserts", "expect", "expects", "executable_assertions", "expected_output_characteristics", "must", "should",
		"rubric", "criteria", "success_criteria", "evaluation_criteria", "acceptance_criteria", "pass_criteria", "checks",
		"scorers", "graders",
	}
	// People fill these with ideas as often as with exact words, so the grader reads them.
	requiredKeys = []string{"must_include", "must_mention", "should_include", "should_contain", "expected_contains",
		"expected_keywords"}
	forbiddenKeys = []string{
		"forbidden", "forbidden_behavior", "forbidden_behaviors", "anti_patterns", "anti_expectations", "fail", "fail_if",
		"failure_conditions", "negative_assertions", "must_not", "must_avoid", "must_not_include",
		"should_not", "should_not_include", "should_not_contain",
	}

	// The parts of an assertion that is an object.
	kindKeys     = []string{"type", "kind", "check"}
	sentenceKeys = []string{"text", "description", "criterion", "assertion", "expectation", "check"}
	operandKeys  = []string{"pattern", "patterns", "phrase", "value", "values", "terms"}
	labelKeys    = []string{"id", "name", "weight", "severity", "category"}
)

// These sort the keys that no list above has. One that only says which Skill should be chosen is not about the answer.
var (
	checkKey = regexp.MustCompile(
		`^(expect|must|should|required|ideal|golden|verif|validat)|assert|criteri|rubric|check|answer|contains`)
	routingKey = regexp.MustCompile(`skill|trigger|activat|rout|invo[kc]`)
)

// exactKinds are the checks that an assertion may name as its type, or as a key of its check.
var exactKinds = map[string]matcher{
	"contains":           {},
	"containsall":        {},
	"containsphrase":     {},
	"outputcontains":     {},
	"mustcontain":        {},
	"containsany":        {anyOne: true},
	"mustcontainall":     {},
	"mustcontainany":     {anyOne: true},
	"mustnotcontainany":  {negated: true},
	"mustmatch":          {pattern: true},
	"mustnotmatch":       {pattern: true, negated: true},
	"notcontains":        {negated: true},
	"notcontainsphrase":  {negated: true},
	"outputnotcontains":  {negated: true},
	"notcontainsany":     {negated: true},
	"mustnotcontain":     {negated: true},
	"regex":              {pattern: true},
	"matches":            {pattern: true},
	"containspattern":    {pattern: true},
	"outputmatches":      {pattern: true},
	"matchesany":         {pattern: true, anyOne: true},
	"notregex":           {pattern: true, negated: true},
	"notmatches":         {pattern: true, negated: true},
	"notcontainspattern": {pattern: true, negated: true},
	"outputnotmatches":   {pattern: true, negated: true},
}

// entriesOf finds a file's cases, wherever it keeps them. All that a list of cases holds is
// returned, even what is no case, so that it can be listed as skipped.
func entriesOf(document any) (entries []any, found bool) {
	if list, ok := document.([]any); ok {
		entries, _ = listed(list)
		return entries, true
	}
	if _, hasList := asObject(document).get(listKeys[0]).([]any); !hasList && isCase(document) {
		return []any{document}, true
	}
	o, _ := document.(map[string]any)
	if named := byID(o); len(named) > 0 {
		return named, true
	}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if list, ok := o[key].([]any); ok && isListKey(key) {
			more, _ := listed(list)
			entries, found = append(entries, more...), true
		} else {
			entries = append(entries, within(o[key])...)
		}
	}
	return entries, found || len(entries) > 0
}

// listed returns a list's entries, with each group replaced by its cases, and whether any is a case.
func listed(list []any) (entries []any, anyCase bool) {
	for _, entry := range list {
		if isCase(entry) {
			entries, anyCase = append(entries, entry), true
		} else if group := within(entry); len(group) > 0 {
			entries, anyCase = append(entries, group...), true
		} else {
			entries = append(entries, entry)
		}
	}
	return entries, anyCase
}

// within returns the cases below a value, at any depth.
func within(value any) (entries []any) {
	switch value := value.(type) {
	case []any:
		if found, anyCase := listed(value); anyCase {
			return found
		}
	case map[string]any:
		if named := byID(value); len(named) > 0 {
			return named
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			entries = append(entries, within(value[key])...)
		}
	}
	return entries
}

// byID reads an object that holds nothing but cases. A key is the id of a case that has none.
func byID(o map[string]any) (entries []any) {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if !isCase(o[key]) {
			return nil
		}
		entry := map[string]any{"id": key}
		maps.Copy(entry, o[key].(map[string]any))
		entries = append(entries, entry)
	}
	return entries
}

// isCase reports whether a value asks something, and is not a group of cases that do.
func isCase(value any) bool {
	list, _ := asObject(value).first(listKeys...).([]any)
	return asks(value) && !slices.ContainsFunc(list, asks)
}

func asks(value any) bool {
	return flattened(asObject(value)).first(slices.Concat(promptKeys, historyKeys, turnKeys)...) != nil
}

func isListKey(key string) bool {
	return slices.ContainsFunc(listKeys, func(name string) bool { return foldKey(name) == foldKey(key) })
}

// flattened returns a case with the keys of its groups, and of its last turn, beside its own, which win.
func flattened(o object) object {
	flat := object{}
	if turns := asList(o.first(turnKeys...)); len(turns) > 0 && o.first(promptKeys...) == nil {
		maps.Copy(flat, asObject(turns[len(turns)-1]))
		flat.remove(promptKeys...) // its question is read with the other turns
	}
	for _, key := range groupKeys {
		maps.Copy(flat, asObject(o.get(key)))
	}
	maps.Copy(flat, o)
	return flat
}
