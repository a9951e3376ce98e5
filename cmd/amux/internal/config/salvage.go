package config

import (
	"os"
	"reflect"

	"go.yaml.in/yaml/v3"

	"amux/bridge/feishu"
	"amux/runtime/agent"
	"amux/runtime/cluster"
)

// Salvage returns the agents, the bots and the cluster that are sound in a config
// that Load refuses. An entry with any fault is left out whole: with base_url
// misspelt, its secret would go to the default host.
func Salvage(home string) Config {
	var entries struct {
		Format  int
		Agents  map[string]yaml.Node
		Bots    []yaml.Node
		Cluster yaml.Node
	}
	config := defaults()
	data, _ := os.ReadFile(Path(home)) // Load has reported both errors
	if _ = yaml.Unmarshal(data, &entries); entries.Format > format {
		return config
	}
	config.Agents = map[string]agent.Config{}
	for name, node := range entries.Agents {
		if entry, ok := whole[agent.Config](&node); ok && entry.Validate(name) == nil {
			config.Agents[name] = entry
		}
	}
	for _, node := range entries.Bots {
		if entry, ok := whole[feishu.Config](&node); ok && entry.Validate() == nil {
			config.Bots = append(config.Bots, entry)
		}
	}
	if entry, ok := whole[cluster.Config](&entries.Cluster); ok && entry.Validate() == nil {
		config.Cluster = entry
	}
	return config
}

func whole[T any](node *yaml.Node) (entry T, ok bool) {
	ok = len(misfits(node, reflect.TypeFor[T](), "")) == 0 && node.Decode(&entry) == nil
	return entry, ok
}
