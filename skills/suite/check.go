package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// A Check is an exact test of an answer, which needs no model.
type Check struct {
	Name   string
	Texts  []string // what it looks for, whole
	Passes func(answer string) bool
}

// A matcher is a way to look for some texts in an answer. The zero value wants each of them, exactly.
type matcher struct {
	pattern    bool // the texts are regular expressions
	anyOne     bool // one of them is enough
	negated    bool // none of them may be there
	ignoreCase bool // unless they are patterns
}

func (m matcher) ignoringCase() matcher {
	m.ignoreCase = true
	return m
}

func (m matcher) compile(text string) (func(answer string) bool, error) {
	switch {
	case m.pattern:
		return matchPattern(text)
	case m.ignoreCase:
		return func(answer string) bool { return strings.Contains(strings.ToLower(answer), strings.ToLower(text)) }, nil
	}
	return func(answer string) bool { return strings.Contains(answer, text) }, nil
}

// maxPatternSize is how many characters and operators a pattern may have once its repeats are written out.
const maxPatternSize = 50_000

// matchPattern only parses a pattern, and compiles it for each answer: a short one
// can compile to megabytes, and a suite is read far more often than it is run.
func matchPattern(text string) (func(answer string) bool, error) {
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("its pattern is not valid (%.200w); write it in RE2 syntax, which has no look-around or back-references", err)
	}
	if sizeOf(parsed) > maxPatternSize {
		return nil, fmt.Errorf("its pattern is over %d characters once its repeats are written out; use * or + in place of a count", maxPatternSize)
	}
	return func(answer string) bool { return regexp.MustCompile(text).MatchString(answer) }, nil // only parsing can fail
}

func sizeOf(pattern *syntax.Regexp) int {
	size := 1
	if pattern.Op == syntax.OpLiteral {
		size = len(pattern.Rune)
	}
	for _, part := range pattern.Sub {
		size += sizeOf(part) * max(1, pattern.Min, pattern.Max)
	}
	return size
}

// addCheck adds a check for each text in operand, or a single one if any of the texts will do.
func (c *Case) addCheck(kind string, m matcher, operand any) error {
	var checks []Check
	var texts []string
	for _, item := range asList(operand) {
		if _, nested := item.([]any); nested || asObject(item) != nil {
			return fmt.Errorf("its %s holds something other than text; write a list of strings", kind)
		}
		text := asText(item)
		if text == "" {
			continue // every answer holds it
		}
		found, err := m.compile(text)
		if err != nil {
			return err
		}
		texts = append(texts, text)
		checks = append(checks, Check{fmt.Sprintf("%s %.60q", kind, text), []string{text}, func(answer string) bool { return found(answer) != m.negated }})
	}
	if m.anyOne && len(checks) > 0 {
		c.Checks = append(c.Checks, Check{fmt.Sprintf("%s %.120s", kind, asText(operand)), texts, func(answer string) bool {
			return slices.ContainsFunc(checks, func(one Check) bool { return one.Passes(answer) })
		}})
	} else {
		c.Checks = append(c.Checks, checks...)
	}
	return nil
}

// addOwnChecks reads the keys that amux adds to the format.
func (c *Case) addOwnChecks(o object) error {
	add := func(key string, m matcher) error { return c.addCheck(key, m, o.get(key)) }
	err := cmp.Or(add("must_contain", matcher{}), add("must_not_contain", matcher{negated: true}), add("pattern", matcher{pattern: true}))
	switch o.get("json") {
	case true:
		c.Checks = append(c.Checks, Check{"json", nil, func(answer string) bool { return json.Valid([]byte(answer)) }})
	case false, nil:
	default:
		return errors.New("its json is neither true nor false; write one of those, with no quotes")
	}
	return err
}
