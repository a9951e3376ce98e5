package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// reference matches ${NAME} and ${NAME:-default}, and either after the second $ that makes it literal.
// Any other $ is ordinary text.
var reference = regexp.MustCompile(`\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}`)

// An expansion is a value of the config that differs from what the file says.
type expansion struct{ path, written, value string }

// FromVariable reports whether the key at path has value by way of a ${NAME}, which [Save] keeps.
func (c Config) FromVariable(path, value string) bool {
	return slices.ContainsFunc(c.expanded, func(x expansion) bool { return x.path == path && x.value == value })
}

// An expander replaces ${NAME} and a leading ~ in the text values of a decoded config.
type expander struct {
	done []expansion
	errs []error
}

// expand works on the entry that into points to, which is at path in the file.
func expand(into any, path string) *expander {
	e := &expander{}
	e.walk(reflect.ValueOf(into), path, false)
	slices.SortFunc(e.errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return e
}

// isLiteral reports whether nothing is expanded under a key. The owners of secrets and mcp_servers
// resolve variables when they use them, and the value of a key that ends in _env is a variable's name.
func isLiteral(path string) bool {
	return path == "secrets" || path == "mcp_servers" || strings.HasSuffix(path, "_env")
}

// walk expands all that is under v. With onWorker set, a ~ stands for another machine's home.
func (e *expander) walk(v reflect.Value, path string, onWorker bool) {
	below := func(key string) string { return strings.TrimPrefix(path+"."+key, ".") }
	switch kind := v.Kind(); {
	case kind == reflect.Pointer && !v.IsNil():
		e.walk(v.Elem(), path, onWorker)
	case kind == reflect.Struct:
		if bot, ok := reflect.TypeAssert[*Bot](v.Addr()); ok {
			onWorker = bot.Worker != ""
			defer nameSecretVariable(bot, bot.AppSecret)
		}
		for field, value := range v.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); field.IsExported() && key == "" {
				e.walk(value, path, onWorker)
			} else if field.IsExported() && !isLiteral(below(key)) {
				e.walk(value, below(key), onWorker)
			}
		}
	case kind == reflect.Slice:
		for i := range v.Len() {
			e.walk(v.Index(i), fmt.Sprintf("%s[%d]", path, i), onWorker)
		}
	case kind == reflect.Map:
		for key, value := range v.Seq2() {
			entry := reflect.New(value.Type()).Elem() // a map's values cannot be changed in place
			entry.Set(value)
			e.walk(entry, below(key.String()), onWorker)
			v.SetMapIndex(key, entry)
		}
	case v.Type() == reflect.TypeFor[string]():
		if written, value := v.String(), e.text(v.String(), path, onWorker); value != written {
			e.done = append(e.done, expansion{path, written, value})
			v.SetString(value)
		}
	}
}

// secretVariable also matches a bare $NAME, since no App Secret has a $.
var secretVariable = regexp.MustCompile(`^\$(?:\{([A-Za-z_]\w*)\}|([A-Z_][A-Z0-9_]*))$`)

// nameSecretVariable reads app_secret: ${NAME} as app_secret_env: NAME, which keeps the variable
// from agents and needs no private file.
func nameSecretVariable(bot *Bot, written string) {
	if match := secretVariable.FindStringSubmatch(written); match != nil && bot.AppSecretEnv == "" {
		bot.AppSecret, bot.AppSecretEnv = "", match[1]+match[2]
	}
}

var argument = regexp.MustCompile(`\.command\[[1-9]\d*\]$`)

func (e *expander) text(written, path string, onWorker bool) string {
	isArgument := argument.MatchString(path)
	if isArgument && strings.ContainsAny(written, " \n") {
		return written // a script, whose shell has variables of its own
	}
	value := reference.ReplaceAllStringFunc(written, func(found string) string {
		match := reference.FindStringSubmatch(found)
		value, isSet := os.LookupEnv(match[2])
		switch {
		case match[1] != "":
			return found[1:]
		case value == "" && match[3] != "":
			return strings.TrimPrefix(match[3], ":-")
		case !isSet:
			e.errs = append(e.errs, fmt.Errorf("%s needs the variable %s, which is not set; "+
				"set it, or write $%s to mean that very text", path, match[2], "${"+match[2]+"}"))
		}
		return value
	})
	fromHome := strings.HasPrefix(written, "~/") && !strings.HasSuffix(path, "_secret") ||
		written == "~" && strings.HasSuffix(path, ".workspace")
	if !fromHome || onWorker {
		return value
	}
	home, err := os.UserHomeDir()
	if err != nil {
		e.errs = append(e.errs, fmt.Errorf("%s begins with ~, but %w; write the whole path", path, err))
	} else if _, err := os.Lstat(home + value[1:]); isArgument && err != nil {
		return value // it may be meant for ssh, or for a container
	}
	return home + value[1:]
}

// hide returns err with each expanded value that it quotes put back as the file has it.
func (e *expander) hide(err error) error {
	if err == nil {
		return nil
	}
	var pairs []string
	for _, x := range e.done {
		pairs = append(pairs, strconv.Quote(x.value), strconv.Quote(x.written))
	}
	return errors.New(strings.NewReplacer(pairs...).Replace(err.Error()))
}

// unexpanded returns what to write at path so that it is read as value. That is what the file
// has there now, if it already gives value: a secret must stay in its variable.
func (e *expander) unexpanded(path, value string) string {
	for _, x := range e.done {
		if x.path == path && strings.TrimRight(x.value, "/") == strings.TrimRight(value, "/") {
			return x.written
		}
	}
	return reference.ReplaceAllStringFunc(value, func(found string) string { return "$" + found })
}
