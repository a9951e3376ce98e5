package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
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

// Secrets is the secrets key of config.yaml, by the variable in which a script gets each.
type Secrets map[string]Secret

// reservedVariables are the variables that the sandbox sets.
var reservedVariables = []string{"PATH", "HOME", "TMPDIR"}

// Validate reports each faulty entry. It quotes nothing that could be a value.
func (all Secrets) Validate() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if _, err := skills.ParseSecretName(name); err != nil {
			errs = append(errs, fmt.Errorf("secrets: %w", err))
		} else if err := all[name].fault(name); err != nil {
			errs = append(errs, fmt.Errorf("secrets.%s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func (s Secret) fault(name string) error {
	_, notAName := skills.ParseSecretName(s.Env)
	switch {
	case slices.Contains(reservedVariables, name):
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
func (all Secrets) Variables() (names []string) {
	for _, secret := range all {
		if secret.Env != "" {
			names = append(names, secret.Env)
		}
	}
	return names
}

// Has reports whether the named secret is defined, and has a value.
func (all Secrets) Has(name string) bool { return all[name].value() != "" }

// Grant returns, as NAME=value, those of the asked secrets that an owner or
// anyone else may have. It names the rest in missing.
func (all Secrets) Grant(asked []string, owner bool) (env, missing []string) {
	for _, name := range asked {
		if secret := all[name]; all.Has(name) && (owner || secret.Members) {
			env = append(env, name+"="+secret.value())
		} else {
			missing = append(missing, name)
		}
	}
	return env, missing
}

// Values returns every secret by its name, for NewMasker.
func (all Secrets) Values() map[string]string {
	values := map[string]string{}
	for name, secret := range all {
		values[name] = secret.value()
	}
	return values
}

// A Masker replaces exact values with <secret NAME>. That catches accidents; a
// program that has a secret can always print it in another form. The zero
// Masker changes nothing.
type Masker struct {
	masks []mask // longest first, since one value may begin another
}

type mask struct {
	value []byte
	text  string
}

// NewMasker masks each of values, which are by name. It ignores empty ones.
func NewMasker(values map[string]string) Masker {
	var m Masker
	for name, value := range values {
		if value != "" {
			m.masks = append(m.masks, mask{[]byte(value), "<secret " + name + ">"})
		}
	}
	slices.SortFunc(m.masks, func(a, b mask) int { return cmp.Or(len(b.value)-len(a.value), strings.Compare(a.text, b.text)) })
	return m
}

// Mask returns text without the values. Mask a text before cutting or encoding it.
func (m Masker) Mask(text string) string {
	masked, _ := m.maskUpTo([]byte(text), len(text))
	return string(masked)
}

// maskUpTo masks the values that begin before limit. It returns the data up to there, and the rest.
func (m Masker) maskUpTo(data []byte, limit int) (masked, rest []byte) {
	var at, copied int
	for at < limit {
		i := slices.IndexFunc(m.masks, func(k mask) bool { return k.value[0] == data[at] && bytes.HasPrefix(data[at:], k.value) })
		if i < 0 {
			at++
			continue
		}
		masked = append(append(masked, data[copied:at]...), m.masks[i].text...)
		at += len(m.masks[i].value)
		copied = at
	}
	return append(masked, data[copied:at]...), data[at:]
}

// Writer masks a stream, also where a value is split between writes. It holds
// back the stream's last bytes until Close.
func (m Masker) Writer(to io.Writer) io.WriteCloser { return &maskingWriter{masker: m, to: to} }

type maskingWriter struct {
	masker  Masker
	to      io.Writer
	pending []byte
}

func (w *maskingWriter) Write(p []byte) (int, error) {
	if len(w.masker.masks) == 0 {
		return w.to.Write(p)
	}
	w.pending = append(w.pending, p...)
	return len(p), w.flush(len(w.pending) - len(w.masker.masks[0].value) + 1)
}

func (w *maskingWriter) Close() error { return w.flush(len(w.pending)) }

func (w *maskingWriter) flush(limit int) error {
	masked, rest := w.masker.maskUpTo(w.pending, limit)
	w.pending = append(w.pending[:0], rest...)
	_, err := w.to.Write(masked)
	return err
}
