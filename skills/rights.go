package skills

import "slices"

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
