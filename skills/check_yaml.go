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
	if err == nil {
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

var (
	yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	tabIndent = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
)

// failSyntax adds to the parser's own words the likeliest remedy.
func (c *checker) failSyntax(name string, data []byte, err error) {
	match := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	line = max(line, 1) // the parser gives no number for the first line
	if tab := tabIndent.FindIndex(data); tab != nil {
		line = 1 + bytes.Count(data[:tab[0]], []byte("\n"))
		c.fail(name, line, "invalid YAML (%s), and this line is indented with a tab; indent with spaces", match[2])
		return
	}
	c.fail(name, line, "invalid YAML (%s); check the indentation, and put quotes around text that holds \": \" or starts with a symbol", match[2])
}
