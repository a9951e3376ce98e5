package skills

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// ScriptAccess says whether an expert may run its Skills' scripts, and what they may reach.
// Each level includes the ones below it, so levels compare with <.
type ScriptAccess int

// The levels of ScriptAccess.
const (
	NoScripts      ScriptAccess = iota // they do not run
	OfflineScripts                     // they run, and can open no socket
	NetworkScripts                     // they run, and can use the network
)

var scriptAccessNames = []string{"none", "offline", "network"}

func (a ScriptAccess) String() string { return scriptAccessNames[a] }

// MarshalText implements encoding.TextMarshaler.
func (a ScriptAccess) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *ScriptAccess) UnmarshalText(text []byte) error {
	level := slices.Index(scriptAccessNames, string(text))
	if level < 0 {
		return fmt.Errorf("%q does not say how scripts run; use offline, network or none", text)
	}
	*a = ScriptAccess(level)
	return nil
}

var (
	secretName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)
	serverName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,39}$`)
)

// ParseSecretName checks the name of a secret, which scripts get as a variable.
// Its error does not quote the text, which may be the secret itself.
func ParseSecretName(text string) (string, error) {
	if !secretName.MatchString(text) {
		return "", errSecretName
	}
	return text, nil
}

var errSecretName = errors.New(`a secret's name is that of a variable, such as WIKI_TOKEN; use letters, digits and "_", and keep the value out of the name`)

// ParseServerName checks the name of an MCP server, with which its tools' names begin.
func ParseServerName(text string) (string, error) {
	if !serverName.MatchString(text) {
		return "", fmt.Errorf(`%.60q cannot name a server; use 1 to 40 letters, digits, "_", "-" and ".", starting with a letter or a digit`, text)
	}
	return text, nil
}

// scripts reads the scripts key of a profile.yaml.
func (d document) scripts(f field) (access ScriptAccess) {
	if d.scalar(f) {
		if err := access.UnmarshalText([]byte(f.node.Value)); err != nil {
			d.fail(f, "%s: %v", f.key, err)
		}
	}
	return access
}
