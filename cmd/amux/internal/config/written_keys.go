package config

import (
	"os"
	"slices"
	"strings"
)

// WrittenKeys names the entries of a home's config whose key or password stands in the file
// itself, not in a variable. It leaves out those that Load accepts only in a private file.
func WrittenKeys(home string) (entries []string) {
	var written Config
	if data, err := os.ReadFile(Path(home)); err != nil || decodeAsWritten(data, &written) != nil {
		return nil
	}
	for name, agent := range written.Agents {
		if withoutVariables(agent.Env[agent.APIKeyEnv]) != "" {
			entries = append(entries, "agents."+name)
		}
	}
	for name, server := range written.MCPServers {
		if server.HoldsKey() {
			entries = append(entries, "mcp_servers."+name)
		}
	}
	if credential(withoutVariables(written.Remote.URL)) != "" {
		entries = append(entries, "remote.url")
	}
	slices.Sort(entries)
	return entries
}

// withoutVariables returns what a value would be if every variable were empty.
func withoutVariables(value string) string {
	return reference.ReplaceAllStringFunc(value, func(found string) string {
		return strings.TrimPrefix(reference.FindStringSubmatch(found)[3], ":-")
	})
}
