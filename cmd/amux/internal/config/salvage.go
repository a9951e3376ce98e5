package config

import (
	"os"
	"reflect"

	"go.yaml.in/yaml/v3"

	"amux/runtime/agent"
	"amux/runtime/cluster"
)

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
	ok = len(schemaErrors(node, reflect.TypeFor[T](), "")) == 0 && node.Decode(&entry) == nil && len(expand(&entry, "entry").errs) == 0
	return entry, ok
}
