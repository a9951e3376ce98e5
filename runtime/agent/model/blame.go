package model

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var (
	// Gemini counts declarations within a tool, and is given either one tool or one declaration in each.
	saysToolIndex = regexp.MustCompile(
		`(?i)\b(?:tools[\[.](\d+)\]?\.)?(?:tools|function_?declarations)[\[.](\d+)`)
	saysToolSchema = regexp.MustCompile(
		`(?i)(tool|function).{0,80}(schema|parameters)|(schema|parameters).{0,80}(tool|function)|input_schema|json.schema`)
)

// BlamedTools reports whether err may be the refusal of a tool's definition, and names the tools
// that it points at, if any. sent are the tools of the refused request.
func BlamedTools(err error, sent []Tool) (names []string, ok bool) {
	fault, ok := errors.AsType[*Fault](err)
	if !ok || !fault.Rejected {
		return nil, false
	}
	for _, found := range saysToolIndex.FindAllStringSubmatch(fault.said, -1) {
		outer, _ := strconv.ParseUint(found[1], 10, 16) // 0 if there is none
		inner, _ := strconv.ParseUint(found[2], 10, 16)
		if i := int(outer + inner); i < len(sent) {
			names = append(names, sent[i].Name)
		}
	}
	if len(names) > 0 || fault.TooLong { // with an index, what is too long is a part of that tool
		return names, len(names) > 0
	}
	for _, t := range sent {
		edge := `\b`
		if !strings.Contains(t.Name, "_") { // a plain word is a name only in quotes
			edge = "['\"`]"
		}
		if regexp.MustCompile(edge + regexp.QuoteMeta(t.Name) + edge).MatchString(fault.said) {
			names = append(names, t.Name)
		}
	}
	return names, len(names) > 0 || saysToolSchema.MatchString(fault.said)
}
