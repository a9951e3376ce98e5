package skills

import (
	"errors"
	"slices"

	"amux/skills/internal/yamledit"
)

// forkProfile rewrites a profile.yaml to list the renamed Skills. It also writes out each
// value that would otherwise change under the new Pack's defaults.
func forkProfile(data []byte, source Profile, renamed map[Name]Name, defaults placement) ([]byte, error) {
	file, err := yamledit.Parse(data)
	if err != nil {
		return nil, err
	}
	if listed := file.Value("skills"); listed != nil {
		for _, item := range listed.Content {
			if name, ok := renamed[Name(item.Value)]; ok {
				file.Replace(item, string(name))
			}
		}
	}
	var inherited Profile
	defaults.apply(&inherited)
	pin := func(key string, differs bool, value any) error {
		if !differs || file.Value(key) != nil {
			return nil
		}
		return file.Set(key, value)
	}
	if err := errors.Join(
		pin("agent", source.Agent != inherited.Agent, source.Agent),
		pin("models", !slices.Equal(source.Models, inherited.Models), source.Models),
		pin("permission", source.Permission != inherited.Permission, source.Permission),
	); err != nil {
		return nil, err
	}
	return file.Bytes()
}
