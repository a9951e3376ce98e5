package skills

import (
	"errors"
	"slices"
	"strconv"
	"strings"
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
	for _, entry := range d.mapping(top) {
		if entry.key != "format" || !entry.isSet() {
			continue
		}
		if format, err := strconv.Atoi(entry.node.Value); err == nil && format > packFormat {
			d.fail(entry, "the Pack has format %d, and this amux reads format %d; install a newer amux", format, packFormat)
			return placement{}, false
		}
	}
	keys := d.keys(top, "format", "description", "defaults")
	if d.text(keys["format"]) != strconv.Itoa(packFormat) {
		d.fail(keys["format"], `the format is missing or unknown; write "format: %d"`, packFormat)
	}
	d.scalar(keys["description"])
	return d.placement(d.keys(keys["defaults"], "agent", "models", "permission")), true
}

func (d document) placement(keys map[string]field) placement {
	var p placement
	if d.scalar(keys["agent"]) {
		p.Agent = new(d.text(keys["agent"]))
	}
	if keys["models"].isSet() {
		models, _ := parseSet(d, keys["models"], parseModel)
		p.Models = new(append([]string{}, models...))
	}
	if d.scalar(keys["permission"]) {
		p.Permission = new(Permission)
		if err := p.Permission.UnmarshalText([]byte(d.text(keys["permission"]))); err != nil {
			d.fail(keys["permission"], "%v", err)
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
