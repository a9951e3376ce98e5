package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A Config is the sandbox key of config.yaml. A path is absolute, or begins with ~/.
type Config struct {
	// Read are the folders that it may read, besides the defaults.
	Read []string `yaml:"read,omitempty"`
	// Write are the folders that it may read and write.
	Write []string `yaml:"write,omitempty"`
	// Required says whether amux refuses a command that it cannot confine, true by default.
	Required *bool `yaml:"required,omitempty"`
}

// Validate reports the paths that are not absolute.
func (c Config) Validate() error {
	var errs []error
	check := func(key string, paths []string) {
		for _, path := range expand(paths) {
			if !filepath.IsAbs(path) {
				errs = append(errs, fmt.Errorf("sandbox.%s: %q is not an absolute path; begin it with / or ~/", key, path))
			}
		}
	}
	check("read", c.Read)
	check("write", c.Write)
	return errors.Join(errs...)
}

// IsRequired reports whether a command that cannot be confined is refused.
func (c Config) IsRequired() bool { return c.Required == nil || *c.Required }

// expand replaces ~/ with the user's home.
func expand(paths []string) (expanded []string) {
	for _, path := range paths {
		if rest, ok := strings.CutPrefix(path, "~/"); ok && os.Getenv("HOME") != "" {
			path = filepath.Join(os.Getenv("HOME"), rest)
		}
		expanded = append(expanded, path)
	}
	return expanded
}
