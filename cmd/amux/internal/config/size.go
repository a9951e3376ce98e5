package config

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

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
