package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"amux/skills"
)

// A Check is an exact test of an answer, which needs no model.
type Check struct {
	Name   string
	Texts  []string // what it looks for, whole
	Passes func(Answer) bool
}

// An Answer is what a Check reads of a run.
type Answer struct {
	Text   string
	Final  string        // the part of Text after the last tool call
	Skills []skills.Name // that the run loaded
}

// whole applies a test of an answer's form, which words before a tool call do not spoil.
func (a Answer) whole(test func(string) bool) bool {
	return test(a.Text) || a.Final != "" && test(a.Final)
}

// IsJSON checks that the answer is JSON.
func IsJSON() Check {
	return Check{"json", nil, func(a Answer) bool { return a.whole(func(text string) bool { return json.Valid([]byte(text)) }) }}
}

// Matches reports whether a pattern is found in the answer. ^ may also mean the start of its Final part.
func (a Answer) Matches(pattern *regexp.Regexp) bool { return a.whole(pattern.MatchString) }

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

func (m matcher) compile(text string) (func(Answer) bool, error) {
	switch {
	case m.pattern:
		return matchPattern(text)
	case m.ignoreCase:
		return func(a Answer) bool { return strings.Contains(strings.ToLower(a.Text), strings.ToLower(text)) }, nil
	}
	return func(a Answer) bool { return strings.Contains(a.Text, text) }, nil
}

// maxPatternSize is how many characters and operators a pattern may have once its repeats are written out.
const maxPatternSize = 50_000

// matchPattern only parses a pattern, and compiles it for each answer: a short one
// can compile to megabytes, and a suite is read far more often than it is run.
func matchPattern(text string) (func(Answer) bool, error) {
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf(
			"its pattern is not valid (%.200w); write it in RE2 syntax, which has no look-around or back-references", err)
	}
	if sizeOf(parsed) > maxPatternSize {
		return nil, fmt.Errorf("its pattern is over %d characters once its repeats are written out; "+
			"use * or + in place of a count", maxPatternSize)
	}
	return func(a Answer) bool { return a.Matches(regexp.MustCompile(text)) }, nil // only parsing can fail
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
		checks = append(checks, Check{fmt.Sprintf("%s %.60q", kind, text), []string{text},
			func(answer Answer) bool { return found(answer) != m.negated }})
	}
	if m.anyOne && len(checks) > 0 {
		c.Checks = append(c.Checks, Check{fmt.Sprintf("%s %.120s", kind, asText(operand)), texts, func(answer Answer) bool {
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
	err := cmp.Or(add("must_contain", matcher{}), add("must_not_contain", matcher{negated: true}),
		add("pattern", matcher{pattern: true}))
	switch o.get("json") {
	case true:
		c.Checks = append(c.Checks, IsJSON())
	case false, nil:
	default:
		return errors.New("its json is neither true nor false; write one of those, with no quotes")
	}
	return err
}

// fillChecks reads all that a good answer satisfies. written is the case with its keys as they were spelled.
func (c *Case) fillChecks(o object, written map[string]any, unit skills.Unit) error {
	c.Expected = asText(o.first(expectedKeys...))
	if err := c.addOwnChecks(o); err != nil {
		return err
	}
	for _, item := range o.items(assertionKeys) {
		if err := c.addAssertion(item); err != nil {
			return err
		}
	}
	// The checks from here on add to a description of a good answer. They do not replace it, or silence could pass.
	c.Assertions = c.Sentences()
	used, err := c.addExactKeys(written)
	if err != nil {
		return err
	}
	if !c.hasChecks() {
		used = append(used, c.addUnknownKeys(written)...)
	}
	c.noteUnchecked(written, used)
	for _, item := range o.items(requiredKeys) {
		c.Assertions = append(c.Assertions, "The answer includes this: "+sentenceOf(item))
	}
	for _, item := range o.items(forbiddenKeys) {
		c.Assertions = append(c.Assertions, "The expert avoids the fault that this names: "+sentenceOf(item))
	}
	if err := c.addTrigger(o, unit); err != nil {
		return err
	}
	if !c.hasChecks() {
		return errors.New("it has nothing to check; give it assertions, expected_output or an exact check such as must_contain")
	}
	return nil
}

func (c *Case) hasChecks() bool { return len(c.Checks)+len(c.Assertions) > 0 }

// addExactKeys reads the keys, beside amux's own, that name a kind of exact check, and returns them.
func (c *Case) addExactKeys(written map[string]any) (used []string, _ error) {
	others := asObject(written)
	others.remove(ownKeys...)
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if _, exact := exactKinds[foldKey(key)]; exact && others.first(key) != nil {
			if err := c.addAssertion(map[string]any{key: written[key]}); err != nil {
				return nil, err
			}
			used = append(used, key)
		}
	}
	return used, nil
}

// addUnknownKeys gives the grader each key that no dialect lists, but whose name says that it is about the answer.
// It returns those keys.
func (c *Case) addUnknownKeys(written map[string]any) (used []string) {
	unknown := asObject(written)
	unknown.remove(slices.Concat(ownKeys, assertionKeys, requiredKeys, forbiddenKeys)...)
	for _, key := range slices.Sorted(maps.Keys(written)) {
		value := unknown.first(key)
		if value != nil && checkKey.MatchString(foldKey(key)) && !routingKey.MatchString(foldKey(key)) {
			c.Assertions, used = append(c.Assertions, key+": "+asText(value)), append(used, key)
		}
	}
	return used
}

// addAssertion reads one assertion as exact checks, or else as a sentence for the grader.
func (c *Case) addAssertion(item any) error {
	operands, whole := exactParts(item)
	for _, kind := range slices.Sorted(maps.Keys(operands)) {
		err := c.addCheck(kind, exactKinds[foldKey(kind)].ignoringCase(), operands[kind])
		if needsBacktracking(err) {
			whole = false
		} else if err != nil {
			return err
		}
	}
	if !whole && !isEmpty(item) {
		c.Assertions = append(c.Assertions, sentenceOf(item))
	}
	return nil
}

// exactParts returns what an assertion looks for, by kind of check, and whether that is all that it says.
func exactParts(item any) (operands map[string]any, whole bool) {
	isExact := func(kind string) bool { _, ok := exactKinds[foldKey(kind)]; return ok }
	o := asObject(item)
	if kind, operand := asText(o.first(kindKeys...)), o.first(operandKeys...); isExact(kind) && operand != nil {
		if mayBeMisread(exactKinds[foldKey(kind)], o, operand) {
			return nil, false
		}
		// Any other key, such as file or negate, may change what the check means.
		if o.remove(slices.Concat(kindKeys, operandKeys, sentenceKeys, labelKeys)...); !o.isBlank() {
			return nil, false
		}
		return map[string]any{kind: operand}, true
	}
	checks, nested := o.get("check").(map[string]any)
	if !nested {
		checks, _ = item.(map[string]any)
	}
	operands = maps.Clone(checks)
	maps.DeleteFunc(operands, func(kind string, _ any) bool { return !isExact(kind) })
	if whole = len(checks) > 0 && len(operands) == len(checks); !whole && !nested {
		return nil, false
	}
	return operands, whole
}

var (
	patternSyntax  = regexp.MustCompile(`\||\\[A-Za-z.(]|\.[*+]|\(\?`)
	patternLiteral = regexp.MustCompile(`^/.+/[gimsu]+$`) // JavaScript's, with flags
)

// mayBeMisread reports whether a check would take a regular expression, or the slashes around one,
// for plain text. It would then never match, and so a negated check would always pass.
func mayBeMisread(m matcher, o object, operand any) bool {
	return slices.ContainsFunc(asList(operand), func(item any) bool {
		if m.pattern {
			return patternLiteral.MatchString(asText(item))
		}
		return o.first("pattern", "patterns") != nil && patternSyntax.MatchString(asText(item))
	})
}

// needsBacktracking reports whether err is about syntax that Python and JavaScript have and RE2 lacks, such as a look-ahead.
func needsBacktracking(err error) bool {
	fault, ok := errors.AsType[*syntax.Error](err)
	codes := []syntax.ErrorCode{syntax.ErrInvalidPerlOp, syntax.ErrInvalidNamedCapture, syntax.ErrInvalidEscape}
	return ok && slices.Contains(codes, fault.Code)
}

// sentenceOf returns an assertion's words. If it says more than words and labels, the grader gets all of it, as JSON.
func sentenceOf(item any) string {
	rest := asObject(item)
	var words []string
	for _, key := range sentenceKeys {
		if text, ok := rest.first(key).(string); ok {
			words = append(words, text)
			rest.remove(key)
		}
	}
	kind := asText(rest.get("type"))
	if rest.remove(append([]string{"type"}, labelKeys...)...); len(words) == 0 || !rest.isBlank() {
		return asText(item)
	}
	if kind != "" { // it may be not_contains, which reverses the words
		return "(" + kind + ") " + strings.Join(words, ": ")
	}
	return strings.Join(words, ": ")
}
