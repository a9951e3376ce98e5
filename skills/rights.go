package skills

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"amux/skills/yamlfile"
)

// Rights are what an expert may do, as opposed to what it is told. The zero Rights let it only read.
type Rights struct {
	Permission Permission   `json:"permission"`
	Scripts    ScriptAccess `json:"scripts"`
	Secrets    []string     `json:"secrets,omitempty"`
	MCPServers []string     `json:"mcp_servers,omitempty"`
	Delegates  []Ref        `json:"delegates,omitempty"`
}

// Rights returns those that the Profile asks for.
func (p Profile) Rights() Rights {
	return Rights{Permission: p.Permission, Scripts: p.Scripts, Secrets: p.Secrets, MCPServers: p.MCPServers, Delegates: p.Delegates}
}

// Within returns the rights that both r and limit give.
func (r Rights) Within(limit Rights) Rights {
	return Rights{
		Permission: min(r.Permission, limit.Permission),
		Scripts:    min(r.Scripts, limit.Scripts),
		Secrets:    common(r.Secrets, limit.Secrets),
		MCPServers: common(r.MCPServers, limit.MCPServers),
		Delegates:  common(r.Delegates, limit.Delegates),
	}
}

// Equal reports whether r and other are the same, in the same order.
func (r Rights) Equal(other Rights) bool {
	return r.Permission == other.Permission && r.Scripts == other.Scripts && slices.Equal(r.Secrets, other.Secrets) &&
		slices.Equal(r.MCPServers, other.MCPServers) && slices.Equal(r.Delegates, other.Delegates)
}

func common[T comparable](a, b []T) []T {
	return slices.DeleteFunc(slices.Clone(a), func(one T) bool { return !slices.Contains(b, one) })
}

// A Permission is how much an agent may do. Each level includes the ones
// below it, so levels compare with < and min. The zero value is the least.
type Permission int

// The levels of permission.
const (
	ReadOnly  Permission = iota // read and search files
	Workspace                   // also edit the workspace's files
	Full                        // also use a shell and the network
)

var permissionNames = []string{"read-only", "workspace", "full"}

func (p Permission) String() string { return permissionNames[p] }

// MarshalText implements encoding.TextMarshaler.
func (p Permission) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Permission) UnmarshalText(text []byte) error {
	level := slices.Index(permissionNames, string(text))
	if level < 0 {
		return fmt.Errorf("%q is not a permission; use read-only, workspace or full", text)
	}
	*p = Permission(level)
	return nil
}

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

var errSecretName = errors.New(`a secret's name is that of a variable, such as WIKI_TOKEN; ` +
	`use letters, digits and "_", and keep the value out of the name`)

// ParseServerName checks the name of an MCP server, with which its tools' names begin.
func ParseServerName(text string) (string, error) {
	if !serverName.MatchString(text) {
		return "", fmt.Errorf(`%.60q cannot name a server; `+
			`use 1 to 40 letters, digits, "_", "-" and ".", starting with a letter or a digit`, text)
	}
	return text, nil
}

// scripts reads the scripts key of a profile.yaml.
func (d document) scripts(f yamlfile.Field) (access ScriptAccess) {
	if d.Scalar(f) {
		if err := access.UnmarshalText([]byte(f.Node.Value)); err != nil {
			d.Fail(f, "%s: %v", f.Key, err)
		}
	}
	return access
}
