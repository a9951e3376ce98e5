package tools

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"amux/skills"
)

// Servers is the mcp_servers section of config.yaml.
type Servers map[string]ServerConfig

// A ServerConfig defines one server: a program that speaks on its standard input and output, or an address.
type ServerConfig struct {
	// Command is a program that speaks MCP on its standard input and output.
	Command []string `yaml:"command"`
	// Env are that program's variables.
	Env map[string]string `yaml:"env"`
	// URL is the address of a server that speaks streamable HTTP or the older SSE, instead.
	URL string `yaml:"url"`
	// Headers is what is sent with each request.
	Headers map[string]string `yaml:"headers"`
	// Tools are the tools to offer, by the server's own names. The default is all of them.
	Tools []string `yaml:"tools"`
	// Members says whether members' turns may use it too.
	Members bool `yaml:"members"`
}

// Validate reports every mistake in the entries.
func (s Servers) Validate() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(s)) {
		_, badName := skills.ParseServerName(name)
		if err := cmp.Or(badName, s[name].validate()); err != nil {
			errs = append(errs, fmt.Errorf("mcp_servers.%s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func (c ServerConfig) validate() error {
	address, err := url.Parse(variable.ReplaceAllString(c.URL, "0"))
	switch {
	case (len(c.Command) == 0) == (c.URL == ""):
		return errors.New("give either a command, as in [my-server, --flag], or a url")
	case c.URL == "" && len(c.Headers) > 0:
		return errors.New("headers go with a url; give a command its keys in env")
	case c.URL != "" && len(c.Env) > 0:
		return errors.New("env goes with a command; give a url its keys in headers")
	case c.URL != "" && !strings.HasPrefix(c.URL, "${") &&
		(err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		return errors.New("url is not an http or https address; write it as in https://mcp.example.com/mcp")
	case slices.ContainsFunc(c.Command, variable.MatchString):
		return errors.New("a command cannot use ${VARIABLE}, as every user of this machine can read its arguments; pass the value in env")
	}
	return nil
}

var variable = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)

// Variables lists the variables that the entries read. They hold keys, so no agent may inherit them.
func (s Servers) Variables() (names []string) {
	for _, c := range s {
		names = append(names, c.variables()...)
	}
	return names
}

func (c ServerConfig) variables() (names []string) {
	for _, text := range slices.Concat([]string{c.URL}, slices.Collect(maps.Values(c.Env)), slices.Collect(maps.Values(c.Headers))) {
		for _, match := range variable.FindAllStringSubmatch(text, -1) {
			if !slices.Contains(commonVariables, match[1]) {
				names = append(names, match[1])
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// commonVariables hold no key, and every agent needs them.
var commonVariables = []string{"HOME", "LANG", "PATH", "PWD", "TMPDIR", "TZ", "USER"}

// Check says what the server of this name lacks on this machine. It starts nothing.
func (s Servers) Check(name string) error {
	c, defined := s[name]
	if !defined {
		return errors.New("it is not defined; add it under mcp_servers in config.yaml")
	}
	if unset := slices.DeleteFunc(c.variables(), func(name string) bool { return os.Getenv(name) != "" }); len(unset) > 0 {
		return fmt.Errorf("it reads %s, which amux was started without; set that, and start amux again", strings.Join(unset, " and "))
	}
	return nil
}

func expand(text string) string {
	return variable.ReplaceAllStringFunc(text, func(match string) string { return os.Getenv(match[len("${") : len(match)-1]) })
}

func expandAll(values map[string]string) map[string]string {
	expanded := map[string]string{}
	for name, text := range values {
		expanded[name] = expand(text)
	}
	return expanded
}

var keyName = regexp.MustCompile(`(?i)key|token|secret|passw|authorization|cookie`)

// HoldsKey reports whether a key is written in the entry itself, rather than read from a variable.
func (c ServerConfig) HoldsKey() bool { return len(c.writtenKeys()) > 0 }

// writtenKeys returns the keys that are written in the entry itself, by name.
func (c ServerConfig) writtenKeys() map[string]string {
	inURL := map[string]string{}
	if address, err := url.Parse(variable.ReplaceAllString(c.URL, "")); err == nil {
		inURL["password"], _ = address.User.Password()
		for name, values := range address.Query() {
			inURL[name] = values[0]
		}
	}
	keys := map[string]string{}
	for _, written := range []map[string]string{inURL, c.Env, c.Headers} {
		for name, text := range written {
			if text != "" && keyName.MatchString(name) && !variable.MatchString(text) {
				keys[name] = strings.TrimPrefix(text, "Bearer ")
			}
		}
	}
	return keys
}

// Keys returns, by name, the values that the server of this name is given in secret.
func (s Servers) Keys(name string) map[string]string { return s[name].keys() }

// keys returns what must be masked in all that the server says, by name: each
// variable that the entry reads, and each key that is written in the entry itself.
func (c ServerConfig) keys() map[string]string {
	keys := c.writtenKeys()
	for _, name := range c.variables() {
		keys[name] = os.Getenv(name)
	}
	return keys
}
