package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"amux/skills"
)

// A Secret is one entry under secrets in config.yaml. It has either Env or Value.
type Secret struct {
	// Env is the variable of amux's that holds the value.
	Env string `yaml:"env,omitempty"`
	// Value is the value itself, instead.
	Value string `yaml:"value,omitempty"`
	// Members says whether members' turns get it too.
	Members bool `yaml:"members,omitempty"`
}

func (s Secret) value() string { return strings.TrimSpace(cmp.Or(s.Value, os.Getenv(s.Env))) }

// A Secrets is the secrets key of config.yaml, by the variable in which a script gets each.
type Secrets map[string]Secret

// reserved are the variables that the sandbox sets.
var reserved = []string{"PATH", "HOME", "TMPDIR"}

// Validate reports each faulty entry. It quotes nothing that could be a value.
func (c Secrets) Validate() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if _, err := skills.ParseSecretName(name); err != nil {
			errs = append(errs, fmt.Errorf("secrets: %w", err))
		} else if err := c[name].fault(name); err != nil {
			errs = append(errs, fmt.Errorf("secrets.%s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func (s Secret) fault(name string) error {
	_, notAName := skills.ParseSecretName(s.Env)
	switch {
	case slices.Contains(reserved, name):
		return errors.New("the sandbox sets that variable; choose another name")
	case (s.Env == "") == (s.Value == ""):
		return errors.New("give it either env, the variable that holds it, or value")
	case s.Env != "" && notAName != nil:
		return errors.New("env is not the name of a variable; put the secret in one and name that, or use value")
	case strings.ContainsRune(s.Value, 0):
		return errors.New("value holds a NUL, which no variable can; encode it, for example in base64")
	}
	return nil
}

// Variables names the variables of amux's that hold secrets, which no agent may inherit.
func (c Secrets) Variables() (names []string) {
	for _, secret := range c {
		if secret.Env != "" {
			names = append(names, secret.Env)
		}
	}
	return names
}

// Has reports whether the named secret is defined, and has a value.
func (c Secrets) Has(name string) bool { return c[name].value() != "" }

// Grant returns, as NAME=value, those of the asked secrets that an owner or
// anyone else may have. It names the rest in missing.
func (c Secrets) Grant(asked []string, owner bool) (env, missing []string) {
	for _, name := range asked {
		if secret := c[name]; c.Has(name) && (owner || secret.Members) {
			env = append(env, name+"="+secret.value())
		} else {
			missing = append(missing, name)
		}
	}
	return env, missing
}

// Values returns every secret by its name, for NewMasker.
func (c Secrets) Values() map[string]string {
	values := map[string]string{}
	for name, secret := range c {
		values[name] = secret.value()
	}
	return values
}
