package suite

import "regexp"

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

	expectedKeys  = []string{"expected_output", "ground_truth", "expected", "expected_answer", "expected_outcome", "expected_result", "expected_response"}
	ownKeys       = []string{"must_contain", "must_not_contain", "pattern", "json"}
	assertionKeys = []string{
		"assertions", "expectations", "expected_behavior", "expected_behaviors", "expected_behaviour", "expected_behaviours",
		"assert", "asserts", "expect", "expects", "executable_assertions", "expected_output_characteristics", "must", "should",
		"rubric", "criteria", "success_criteria", "evaluation_criteria", "acceptance_criteria", "pass_criteria", "checks", "scorers", "graders",
	}
	// People fill these with ideas as often as with exact words, so the grader reads them.
	requiredKeys  = []string{"must_include", "must_mention", "should_include", "should_contain", "expected_contains", "expected_keywords"}
	forbiddenKeys = []string{
		"forbidden", "forbidden_behavior", "forbidden_behaviors", "anti_patterns", "anti_expectations", "fail", "fail_if", "failure_conditions", "negative_assertions",
		"must_not", "must_avoid", "must_not_include", "should_not", "should_not_include", "should_not_contain",
	}

	// The parts of an assertion that is an object.
	kindKeys     = []string{"type", "kind", "check"}
	sentenceKeys = []string{"text", "description", "criterion", "assertion", "expectation", "check"}
	operandKeys  = []string{"pattern", "patterns", "phrase", "value", "values", "terms"}
	labelKeys    = []string{"id", "name", "weight", "severity", "category"}
)

// These sort the keys that no list above has. One that only says which Skill should be chosen is not about the answer.
var (
	checkKey   = regexp.MustCompile(`^(expect|must|should|required|ideal|golden|verif|validat)|assert|criteri|rubric|check|answer|contains`)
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
