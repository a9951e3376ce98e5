package skills

import (
	"errors"
	"path"

	"go.yaml.in/yaml/v3"

	"amux/skills/yamlfile"
)

// parseYAML reads a file that must be one YAML document, and returns its root.
func (c *checker) parseYAML(name string, size int64) (document, field, bool) {
	d := document{c, name}
	data, ok := c.readText(name, size)
	if !ok {
		return d, field{}, false
	}
	root, err := yamlfile.Parse(data)
	if syntax, ok := errors.AsType[*yamlfile.SyntaxError](err); ok {
		c.fail(name, syntax.Line, "invalid YAML %s", syntax.Detail)
	} else if second, ok := errors.AsType[*yamlfile.SecondDocumentError](err); ok {
		c.fail(name, second.Line, "a second YAML document starts here; remove this \"---\" line")
	}
	if root == nil {
		return d, field{}, err == nil
	}
	if alias := findAlias(root); alias != nil {
		c.fail(name, alias.Line, "YAML aliases such as *%s are not allowed, as a diff would not show all that they change; write the value out", alias.Value)
		return d, field{}, false
	}
	return d, newField(path.Base(name), root.Line, root), true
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
