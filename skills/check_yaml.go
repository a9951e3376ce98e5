package skills

import (
	"bytes"
	"errors"
	"io"
	"path"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// parseYAML reads a file that must be one YAML document, and returns its root.
func (c *checker) parseYAML(name string, size int64) (document, field, bool) {
	d := document{c, name}
	data, ok := c.readText(name, size)
	if !ok {
		return d, field{}, false
	}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return d, field{}, true
	}
	// A closing "---", as front matter has, starts a document with nothing in it.
	for err == nil && (second.IsZero() || second.Content[0].ShortTag() == "!!null") {
		err = decoder.Decode(&second)
	}
	switch {
	case err == nil:
		c.fail(name, second.Line, "a second YAML document starts here; remove this \"---\" line")
	case !errors.Is(err, io.EOF):
		c.failSyntax(name, data, err)
	default:
		root := first.Content[0]
		alias := findAlias(root)
		if alias == nil {
			return d, newField(path.Base(name), root.Line, root), true
		}
		c.fail(name, alias.Line, "YAML aliases such as *%s are not allowed, as a diff would not show all that they change; write the value out", alias.Value)
	}
	return d, field{}, false
}

func findAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node
	}
	for _, child := range node.Content {
		if alias := findAlias(child); alias != nil {
			return alias
		}
	}
	return nil
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// slips are hard to see, and the parser blames another line for most of them.
var slips = []struct {
	pattern *regexp.Regexp
	remedy  string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown code fence; remove it"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "is indented with a tab; indent with spaces"},
	{regexp.MustCompile(`(?m)^ *(?:[\w-]+:)?[\x{A0}\x{3000}]`), "has a no-break or full-width space; type a plain one"},
	{regexp.MustCompile(`(?m)^ *[\w-]+：`), `has a full-width colon; type ": "`},
	{regexp.MustCompile(`(?m)^[\w-]+:\S`), "has no space after the colon; add one"},
}

// failSyntax adds to the parser's own words the likeliest remedy.
func (c *checker) failSyntax(name string, data []byte, err error) {
	match := yamlError.FindStringSubmatch(err.Error())
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(data); at != nil {
			c.fail(name, 1+bytes.Count(data[:at[0]], []byte("\n")), "invalid YAML (%s), and this line %s", match[2], slip.remedy)
			return
		}
	}
	line, _ := strconv.Atoi(match[1]) // the parser gives no number for the first line
	c.fail(name, max(line, 1), "invalid YAML (%s); check the indentation, and put quotes around text that holds \": \" or starts with a symbol", match[2])
}
