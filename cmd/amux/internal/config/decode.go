package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"amux/runtime/agent"
	"amux/runtime/cluster"
	"amux/skills/yamlfile"
)

// decode reads one YAML document into config, and expands its variables. Its errors give the line
// and the key, and never a value of the wrong shape or a variable's, which could be a secret.
func decode(data []byte, config *Config) error {
	if err := decodeAsWritten(data, config); err != nil {
		return err
	}
	remoteURL := config.Remote.URL
	expanded := expand(config, "")
	config.remoteSecrets = credentialVariables(remoteURL, config.Remote.URL)
	config.expanded = expanded.done
	if len(expanded.errs) > 0 || len(expanded.done) == 0 {
		return errors.Join(expanded.errs...)
	}
	return expanded.hide(config.validate())
}

// parse returns the root of the document, or nil if there is none.
func parse(data []byte) (*yaml.Node, error) {
	if len(data) > maxBytes {
		return nil, errTooLarge
	}
	root, err := yamlfile.Parse(data)
	syntax, ok := errors.AsType[*yamlfile.SyntaxError](err)
	if ok && (strings.Contains(syntax.Detail, "UTF-8") || strings.Contains(syntax.Detail, "control characters")) {
		return nil, errors.New("it is not UTF-8 text; save it as UTF-8")
	} else if root == nil {
		return nil, err
	}
	return root, checkKeyCounts(root)
}

func decodeAsWritten(data []byte, config *Config) error {
	root, err := parse(data)
	if root == nil || err != nil {
		return err
	}
	var header struct {
		Format int `yaml:"format"`
	}
	if root.Decode(&header) == nil && header.Format > format {
		return fmt.Errorf("it is in format %d, and this amux reads up to %d; upgrade amux", header.Format, format)
	}
	if err := checkSchema[Config](root); err != nil {
		return err
	}
	return root.Decode(config)
}

// misnamed returns an error if the config was saved under a similar name, such as
// config.yml or config.yaml.txt. Otherwise amux would silently run on the defaults.
func misnamed(home string) error {
	entries, _ := os.ReadDir(home) // a home that is not there has no config
	for _, entry := range entries {
		name := strings.TrimSuffix(strings.ToLower(entry.Name()), ".txt")
		if entry.Type().IsRegular() && (name == "config.yaml" || name == "config.yml") {
			return fmt.Errorf("%s is not read; rename it to exactly config.yaml, or remove it", filepath.Join(home, entry.Name()))
		}
	}
	return nil
}

// checkSchema returns an error for each unknown key and each invalid value that node has as a T.
func checkSchema[T any](node *yaml.Node) error {
	var errs []error
	walker := yamlfile.Walker{Report: func(line int, message string) {
		errs = append(errs, fmt.Errorf("line %d: %s", line, message))
	}}
	walker.Check(yamlfile.NewField("", node.Line, node), reflect.TypeFor[T]())
	return errors.Join(errs...)
}

// The limits of config.yaml. The YAML decoder compares each key of a mapping with every other.
const (
	maxBytes = 1 << 20
	maxKeys  = 5000 // of one mapping
)

var errTooLarge = fmt.Errorf("it is over the limit of %d MiB; remove what is not used", maxBytes>>20)

// checkKeyCounts refuses a mapping under node that has too many keys.
func checkKeyCounts(node *yaml.Node) error {
	if node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys {
		return fmt.Errorf("line %d begins more than the limit of %d keys in one place; remove what is not used", node.Line, maxKeys)
	}
	for _, child := range node.Content {
		if err := checkKeyCounts(child); err != nil {
			return err
		}
	}
	return nil
}

// Salvage returns the valid agents, bots and cluster of a config that Load refuses.
// An entry with any error is left out entirely: if base_url were misspelt, for
// example, the entry's secret would be sent to the default host.
func Salvage(home string) Config {
	var entries struct {
		Format  int
		Agents  map[string]yaml.Node
		Bots    []yaml.Node
		Cluster yaml.Node
	}
	config := defaults()
	data, _ := os.ReadFile(Path(home)) // Load has reported both errors
	var root yaml.Node
	if len(data) > maxBytes || yaml.Unmarshal(data, &root) != nil || checkKeyCounts(&root) != nil {
		return config
	}
	if _ = root.Decode(&entries); entries.Format > format {
		return config
	}
	config.Agents = map[string]agent.Config{}
	for name, node := range entries.Agents {
		if entry, ok := decodeStrict[agent.Config](&node); ok && entry.Validate(name) == nil {
			config.Agents[name] = entry
		}
	}
	for _, node := range entries.Bots {
		if entry, ok := decodeStrict[Bot](&node); ok && entry.Validate() == nil {
			config.Bots = append(config.Bots, entry)
		}
	}
	if entry, ok := decodeStrict[cluster.Config](&entries.Cluster); ok && entry.Validate() == nil {
		config.Cluster = entry
	}
	return config
}

func decodeStrict[T any](node *yaml.Node) (entry T, ok bool) {
	ok = checkSchema[T](node) == nil && node.Decode(&entry) == nil && len(expand(&entry, "entry").errs) == 0
	return entry, ok
}
