package eval

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"amux/gitops/refusal"
	"amux/runtime/task"
	"amux/runtime/turn"
)

// maxChecks is how many checks one case may have.
const maxChecks = 30

// A Case is a prompt, and what any good answer to it satisfies.
type Case struct {
	Prompt         string   `json:"prompt"`
	MustContain    []string `json:"must_contain"`
	MustNotContain []string `json:"must_not_contain"`
	Pattern        string   `json:"pattern"`
	JSON           bool     `json:"json"`
}

type check struct {
	name   string
	passes func(output string) bool
}

// compile returns the checks of each case.
func compile(cases []Case) ([][]check, error) {
	checks := make([][]check, len(cases))
	for i, c := range cases {
		err := task.CheckPrompt(c.Prompt)
		if err == nil {
			checks[i], err = c.compile()
		}
		if err != nil {
			return nil, refusal.New(refusal.From(err).Code, "Case %d: %v", i+1, err)
		}
	}
	return checks, nil
}

func (c Case) compile() (checks []check, err error) {
	add := func(kind, text string, passes func(string) bool) {
		checks = append(checks, check{fmt.Sprintf("%s %.60q", kind, text), passes})
	}
	for _, text := range c.MustContain {
		add("must_contain", text, func(output string) bool { return strings.Contains(output, text) })
	}
	for _, text := range c.MustNotContain {
		add("must_not_contain", text, func(output string) bool { return !strings.Contains(output, text) })
	}
	if c.Pattern != "" {
		pattern, err := regexp.Compile(c.Pattern)
		if err != nil {
			return nil, refusal.New(refusal.InvalidRequest, "The pattern is not valid (%v). Write it in RE2 syntax, which has no look-around or back-references.", err)
		}
		add("pattern", c.Pattern, pattern.MatchString)
	}
	if c.JSON {
		checks = append(checks, check{"json", func(output string) bool { return json.Valid([]byte(output)) }})
	}
	if len(checks) > maxChecks {
		return nil, refusal.New(refusal.InvalidRequest, "A case has %d checks at most. Keep those that every good answer must pass.", maxChecks)
	}
	return checks, nil
}

// apply checks a run, and reports whether it passes them all. One that did not succeed passes none.
func apply(checks []check, r *turn.Run) bool {
	all := true
	for _, c := range checks {
		passed := r.Status == turn.Succeeded && c.passes(r.Output)
		r.Checks, all = append(r.Checks, turn.Check{Name: c.name, Passed: passed}), all && passed
	}
	return all
}
