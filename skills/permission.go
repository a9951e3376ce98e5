package skills

import (
	"fmt"
	"slices"
)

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
