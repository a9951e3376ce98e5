package harness

import (
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

func init() {
	register("config KEY=YAML...", 1, func(s *script, args []string) {
		s.Check(configure(s.Getenv("AMUX_HOME"), args...))
	})
}

// configure sets dotted keys in the config.yaml of home.
func configure(home string, settings ...string) error {
	file, config := filepath.Join(home, "config.yaml"), map[string]any{}
	data, err := os.ReadFile(file)
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	if err := yaml.Unmarshal(data, &config); err != nil {
		return err
	}
	for _, setting := range settings {
		key, text, _ := strings.Cut(setting, "=")
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			return err
		}
		set(config, key, value)
	}
	if data, err = yaml.Marshal(config); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}

func set(section map[string]any, path string, value any) {
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		section[key] = value
		return
	}
	inner, ok := section[key].(map[string]any)
	if !ok {
		inner = map[string]any{}
		section[key] = inner
	}
	set(inner, rest, value)
}
