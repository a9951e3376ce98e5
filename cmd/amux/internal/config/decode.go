package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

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
	if syntax, ok := errors.AsType[*yamlfile.SyntaxError](err); ok && (strings.Contains(syntax.Detail, "UTF-8") || strings.Contains(syntax.Detail, "control characters")) {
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
	if err := errors.Join(schemaErrors(root, reflect.TypeFor[Config](), "")...); err != nil {
		return err
	}
	return root.Decode(config)
}

// misnamed returns an error if the config was saved under a similar name, such as
// config.yml or config.yaml.txt. Otherwise amux would silently run on the defaults.
func misnamed(home string) error {
	entries, _ := os.ReadDir(home) // a home that is not there has no config
	for _, entry := range entries {
		if name := strings.TrimSuffix(strings.ToLower(entry.Name()), ".txt"); entry.Type().IsRegular() && (name == "config.yaml" || name == "config.yml") {
			return fmt.Errorf("%s is not read; rename it to exactly config.yaml, or remove it", filepath.Join(home, entry.Name()))
		}
	}
	return nil
}

// schemaErrors returns an error for each unknown key and each invalid value under node.
func schemaErrors(node *yaml.Node, into reflect.Type, path string) (errs []error) {
	if into.Kind() == reflect.Pointer {
		into = into.Elem()
	}
	target := reflect.New(into).Interface()
	_, fromText := target.(encoding.TextUnmarshaler)
	_, fromNode := target.(yaml.Unmarshaler)
	nested := !fromText && !fromNode
	switch kind := into.Kind(); {
	case nested && node.Kind == yaml.SequenceNode && kind == reflect.Slice:
		for i, item := range node.Content {
			errs = append(errs, schemaErrors(item, into.Elem(), fmt.Sprintf("%s[%d]", path, i))...)
		}
	case nested && node.Kind == yaml.MappingNode && (kind == reflect.Struct || kind == reflect.Map):
		for pair := range slices.Chunk(node.Content, 2) {
			key, name := pair[0], strings.TrimPrefix(path+"."+pair[0].Value, ".")
			if key.Tag == "!!merge" {
				continue
			} else if kind == reflect.Map {
				errs = append(errs, schemaErrors(pair[1], into.Elem(), name)...)
			} else if field, ok := keys(into)[key.Value]; ok {
				errs = append(errs, schemaErrors(pair[1], field, name)...)
			} else {
				remedy := yamlfile.UnknownKeyRemedy(key.Value, slices.Sorted(maps.Keys(keys(into))))
				errs = append(errs, fmt.Errorf("line %d: unknown key %q; %s", key.Line, name, remedy))
			}
		}
	default:
		err := node.Decode(target)
		if _, mistyped := errors.AsType[*yaml.TypeError](err); mistyped {
			return []error{fmt.Errorf("line %d: write %s as %s", node.Line, nameOr(path), shape(into))}
		} else if err != nil {
			return []error{fmt.Errorf("line %d: %s: %w", node.Line, path, err)}
		}
	}
	return errs
}

func nameOr(path string) string {
	if path == "" {
		return "the file"
	}
	return path
}

func keys(of reflect.Type) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for field := range of.Fields() {
		if name, flags, _ := strings.Cut(field.Tag.Get("yaml"), ","); flags == "inline" {
			maps.Copy(types, keys(field.Type))
		} else if name != "" && name != "-" {
			types[name] = field.Type
		}
	}
	return types
}

func shape(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Duration]():
		return "a time with its unit, such as 30m"
	case kind == reflect.Slice:
		return "a list, such as [a, b]"
	case kind == reflect.Struct, kind == reflect.Map:
		return "lines of `key: value`"
	case t == reflect.TypeFor[int]():
		return "a whole number"
	default:
		return "a single value"
	}
}
