package suite

import (
	"maps"
	"slices"
	"strings"
)

// The names that suites give to each part. The first is the one that the Agent Skills format uses.
var (
	listKeys     = []string{"evals", "cases", "tests", "test_cases", "evaluations", "scenarios"}
	idKeys       = []string{"id", "eval_id", "name", "eval_name"}
	promptKeys   = []string{"prompt", "question", "query", "user_prompt", "user_input", "user_message", "input", "task"}
	historyKeys  = []string{"history", "messages", "conversation"}
	groupKeys    = []string{"input", "inputs", "setup"} // objects that hold more of a case's keys
	fileKeys     = []string{"files", "input_files"}
	expectedKeys = []string{"expected_output", "ground_truth", "expected", "expected_answer", "expected_outcome", "expected_result", "expected_response"}

	assertionKeys = []string{
		"assertions", "expectations", "expected_behavior", "expected_behaviors", "expected_behaviour", "expected_behaviours",
		"rubric", "criteria", "success_criteria", "checks", "scorers", "graders",
	}
	forbiddenKeys = []string{"forbidden_behavior", "forbidden_behaviors", "must_not", "should_not", "anti_patterns"}

	// The parts of an assertion that is an object.
	sentenceKeys = []string{"text", "description", "criterion", "assertion", "expectation", "check"}
	operandKeys  = []string{"pattern", "phrase", "value", "values"}
	labelKeys    = []string{"id", "name", "type", "weight"}
)

// exactKinds are the checks that an assertion may name as its type, or as a key of its check.
var exactKinds = map[string]matcher{
	"contains":           {},
	"containsall":        {},
	"containsphrase":     {},
	"outputcontains":     {},
	"containsany":        {anyOne: true},
	"notcontains":        {negated: true},
	"notcontainsphrase":  {negated: true},
	"outputnotcontains":  {negated: true},
	"regex":              {pattern: true},
	"matches":            {pattern: true},
	"containspattern":    {pattern: true},
	"outputmatches":      {pattern: true},
	"matchesany":         {pattern: true, anyOne: true},
	"notmatches":         {pattern: true, negated: true},
	"notcontainspattern": {pattern: true, negated: true},
	"outputnotmatches":   {pattern: true, negated: true},
}

// entriesOf finds the cases in a list, in an object that has lists of them, or in one bare case.
func entriesOf(value any) (entries []any, found bool) {
	if list, ok := value.([]any); ok {
		for _, entry := range list {
			if group, _ := entriesOf(entry); asObject(entry) != nil && len(group) > 0 {
				entries = append(entries, group...)
			} else {
				entries = append(entries, entry)
			}
		}
		return entries, true
	}
	o := asObject(value)
	if list, _ := o.first(listKeys...).([]any); asks(value) && !slices.ContainsFunc(list, asks) {
		return []any{value}, true
	}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if list, ok := o[key].([]any); ok && (isListKey(key) || slices.ContainsFunc(list, asks)) {
			more, _ := entriesOf(list)
			entries, found = append(entries, more...), true
		}
	}
	return entries, found
}

func isListKey(key string) bool {
	return slices.ContainsFunc(listKeys, func(name string) bool { return foldKey(name) == foldKey(key) })
}

func asks(entry any) bool { return flattened(asObject(entry)).first(promptKeys...) != nil }

// flattened returns a case with the keys of its groups beside its own, which win.
func flattened(o object) object {
	flat := object{}
	for _, key := range groupKeys {
		maps.Copy(flat, asObject(o.get(key)))
	}
	maps.Copy(flat, o)
	return flat
}

// addAssertion reads one assertion as exact checks, or else as a sentence for the grader.
func (c *Case) addAssertion(item any) error {
	o := asObject(item)
	kind := asText(o.get("type"))
	// One that names a file is not about the answer.
	if m, ok := exactKinds[foldKey(kind)]; ok && o.first(operandKeys...) != nil && o.first("file", "path") == nil {
		return c.addCheck(kind, m.ignoringCase(), o.first(operandKeys...))
	}
	checks, _ := o.get("check").(map[string]any)
	exact := 0
	for _, kind := range slices.Sorted(maps.Keys(checks)) {
		if m, ok := exactKinds[foldKey(kind)]; ok {
			exact++
			if err := c.addCheck(kind, m.ignoringCase(), checks[kind]); err != nil {
				return err
			}
		}
	}
	if !isEmpty(item) && (exact == 0 || exact < len(checks)) {
		c.Assertions = append(c.Assertions, sentenceOf(item))
	}
	return nil
}

// sentenceOf returns an assertion's words. If it says more than words and labels, the grader gets all of it, as JSON.
func sentenceOf(item any) string {
	rest := asObject(item)
	var words []string
	for _, key := range sentenceKeys {
		if text, ok := rest[key].(string); ok {
			words = append(words, text)
			delete(rest, key)
		}
	}
	for _, key := range labelKeys {
		delete(rest, key)
	}
	if len(words) == 0 || len(rest) > 0 {
		return asText(item)
	}
	return strings.Join(words, ": ")
}
