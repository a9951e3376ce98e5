// Package yamlfile reads, checks and edits the YAML files that people write by hand, a Pack's and
// config.yaml, and words their mistakes in one way.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"amux/skills/bom"
)

// A SyntaxError says where a file stops being YAML.
type SyntaxError struct {
	Line int
	// Detail gives the parser's words in parentheses, and then the likeliest remedy.
	Detail string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d is not valid YAML %s", e.Line, e.Detail)
}

// A SecondDocumentError says where a file goes on after a "---" line.
type SecondDocumentError struct{ Line int }

func (e *SecondDocumentError) Error() string {
	return fmt.Sprintf("it goes on after a --- line; remove that line (line %d)", e.Line)
}

// Parse returns the root of the one document in data, or nil if there is none.
// The error is a *SyntaxError or a *SecondDocumentError.
func Parse(data []byte) (*yaml.Node, error) {
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	// A closing "---", as front matter has, starts an empty document, which is allowed.
	for err == nil && (second.IsZero() || second.Content[0].ShortTag() == "!!null") {
		err = decoder.Decode(&second)
	}
	switch {
	case err == nil:
		return nil, &SecondDocumentError{second.Line}
	case !errors.Is(err, io.EOF):
		return nil, explain(bom.TrimBytes(data), err)
	}
	return first.Content[0], nil
}

var parserError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// typos are mistakes that are hard to see. The parser blames another line for most of them.
var typos = []struct {
	pattern *regexp.Regexp
	remedy  string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown code fence; remove it"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "is indented with a tab; indent with spaces"},
	{regexp.MustCompile(`(?m)^ *(?:[\w-]+:)?[\x{A0}\x{3000}]`), "has a no-break or full-width space; type a plain one"},
	{regexp.MustCompile(`(?m)^ *[\w-]+：`), `has a full-width colon; type ": "`},
	{regexp.MustCompile(`(?m)^[\w-]+:\S`), "has no space after the colon; add one"},
}

func explain(data []byte, err error) *SyntaxError {
	match := parserError.FindStringSubmatch(err.Error())
	for _, typo := range typos {
		if at := typo.pattern.FindIndex(data); at != nil {
			return &SyntaxError{1 + bytes.Count(data[:at[0]], []byte("\n")), fmt.Sprintf("(%s), and this line %s", match[2], typo.remedy)}
		}
	}
	line, _ := strconv.Atoi(match[1]) // the parser gives no number for the first line
	const remedy = `check the indentation, and put quotes around text that holds ": " or starts with a symbol`
	return &SyntaxError{max(line, 1), fmt.Sprintf("(%s); %s", match[2], remedy)}
}
