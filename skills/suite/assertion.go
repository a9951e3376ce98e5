package suite

import (
	"errors"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// fillChecks reads all that a good answer satisfies. written is the case with its keys as they were spelled.
func (c *Case) fillChecks(o object, written map[string]any) error {
	c.Expected = asText(o.first(expectedKeys...))
	if err := c.addOwnChecks(o); err != nil {
		return err
	}
	for _, item := range o.items(assertionKeys) {
		if err := c.addAssertion(item); err != nil {
			return err
		}
	}
	if !c.hasChecks() && c.Expected == "" {
		c.addUnknownKeys(written)
	}
	// These lists add to a description of a good answer. They do not replace it, or silence could pass.
	var more []string
	for _, item := range o.items(requiredKeys) {
		more = append(more, "The answer includes this: "+sentenceOf(item))
	}
	for _, item := range o.items(forbiddenKeys) {
		more = append(more, "The expert avoids the fault that this names: "+sentenceOf(item))
	}
	if len(more) > 0 {
		c.Assertions = append(c.Sentences(), more...)
	}
	if !c.hasChecks() && c.Expected == "" {
		return errors.New("it has nothing to check; give it assertions, expected_output or an exact check such as must_contain")
	}
	return nil
}

func (c *Case) hasChecks() bool { return len(c.Checks)+len(c.Assertions) > 0 }

// addUnknownKeys gives the grader each key that no dialect lists, but whose name says that it is about the answer.
func (c *Case) addUnknownKeys(written map[string]any) {
	unknown := asObject(written)
	unknown.remove(slices.Concat(ownKeys, assertionKeys, requiredKeys, forbiddenKeys)...)
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if value := unknown.first(key); value != nil && checkKey.MatchString(foldKey(key)) && !routingKey.MatchString(foldKey(key)) {
			c.Assertions = append(c.Assertions, key+": "+asText(value))
		}
	}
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
	return ok && slices.Contains([]syntax.ErrorCode{syntax.ErrInvalidPerlOp, syntax.ErrInvalidNamedCapture, syntax.ErrInvalidEscape}, fault.Code)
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
