package skills

import (
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"amux/skills/yamlfile"
)

const packFormat = 1

// A placement holds the keys that pack.yaml gives defaults for. A key that the file leaves out
// is nil, which differs from one that it sets to "any".
type placement struct {
	Agent      *string     `json:"agent,omitempty"`
	Models     *[]string   `json:"models,omitempty"`
	Permission *Permission `json:"permission,omitempty"`
}

// apply sets the keys that are present.
func (p placement) apply(to *Profile) {
	if p.Agent != nil {
		to.Agent = *p.Agent
	}
	if p.Models != nil {
		to.Models = nil
		if len(*p.Models) > 0 {
			to.Models = slices.Clone(*p.Models)
		}
	}
	if p.Permission != nil {
		to.Permission = *p.Permission
	}
}

// checkManifest reads pack.yaml and returns its defaults. It reports false if the Pack has a
// newer format, to which the other rules may not apply.
func (c *checker) checkManifest(root *folder) (defaults placement, ok bool) {
	size, found := c.require(root, manifestFile, `create it with the line "format: 1", or name the folder that holds it`)
	if !found {
		return placement{}, true
	}
	d, top, parsed := c.parseYAML(manifestFile, size)
	if !parsed {
		return placement{}, true
	}
	for _, entry := range d.Mapping(top) {
		if entry.Key != "format" || !entry.IsSet() {
			continue
		}
		if format, err := strconv.Atoi(entry.Node.Value); err == nil && format > packFormat {
			d.Fail(entry, "the Pack has format %d, and this amux reads format %d; install a newer amux", format, packFormat)
			return placement{}, false
		}
	}
	keys := d.Keys(top, "format", "description", "defaults")
	if d.Text(keys["format"]) != strconv.Itoa(packFormat) {
		d.Fail(keys["format"], `the format is missing or unknown; write "format: %d"`, packFormat)
	}
	d.Scalar(keys["description"])
	return d.placement(d.Keys(keys["defaults"], "agent", "models", "permission")), true
}

func (d document) placement(keys map[string]yamlfile.Field) placement {
	var p placement
	if d.Scalar(keys["agent"]) {
		p.Agent = new(d.Text(keys["agent"]))
	}
	if keys["models"].IsSet() {
		models, _ := parseSet(d, keys["models"], parseModel)
		p.Models = new(append([]string{}, models...))
	}
	if d.Scalar(keys["permission"]) {
		p.Permission = new(Permission)
		if err := p.Permission.UnmarshalText([]byte(d.Text(keys["permission"]))); err != nil {
			d.Fail(keys["permission"], "%v", err)
		}
	}
	return p
}

func parseModel(id string) (string, error) {
	if strings.TrimSpace(id) == "" {
		return "", errors.New("a model's id is blank; fill it in or remove it")
	}
	return id, nil
}

// A document reads the values of pack.yaml or a profile.yaml. What does not fit becomes a finding.
type document struct {
	yamlfile.Walker

	checker *checker
}

// parseYAML reads a file that must be one YAML document, and returns its root.
func (c *checker) parseYAML(name string, size int64) (document, yamlfile.Field, bool) {
	d := document{yamlfile.Walker{Report: func(line int, message string) { c.fail(name, line, "%s", message) }}, c}
	data, ok := c.readText(name, size)
	if !ok {
		return d, yamlfile.Field{}, false
	}
	root, err := yamlfile.Parse(data)
	if syntax, ok := errors.AsType[*yamlfile.SyntaxError](err); ok {
		c.fail(name, syntax.Line, "invalid YAML %s", syntax.Detail)
	} else if second, ok := errors.AsType[*yamlfile.SecondDocumentError](err); ok {
		c.fail(name, second.Line, "a second YAML document starts here; remove this \"---\" line")
	}
	if root == nil {
		return d, yamlfile.Field{}, err == nil
	}
	if alias := findAlias(root); alias != nil {
		c.fail(name, alias.Line, "YAML aliases such as *%s are not allowed, as a diff would not show all that they change; "+
			"write the value out", alias.Value)
		return d, yamlfile.Field{}, false
	}
	return d, yamlfile.NewField(path.Base(name), root.Line, root), true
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

// parseSet reads a list in which a repeated item adds nothing. It returns the
// values and the line of each.
func parseSet[T comparable](d document, f yamlfile.Field, parse func(string) (T, error)) (values []T, lines []int) {
	seen := map[T]bool{}
	for _, item := range d.Items(f) {
		value, err := parse(item.Node.Value)
		if err != nil {
			d.Fail(item, "%s: %v", f.Key, err)
		} else if !seen[value] {
			seen[value] = true
			values, lines = append(values, value), append(lines, item.Line)
		}
	}
	return slices.Clip(values), lines
}
