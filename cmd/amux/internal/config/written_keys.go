package config

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// protectWrittenKeys closes a config that holds a key to other users, and refuses one that it cannot close.
func protectWrittenKeys(home string) error {
	info, err := os.Stat(Path(home))
	if err != nil || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	entries := writtenKeys(home)
	if len(entries) == 0 {
		return nil
	}
	if err := os.Chmod(Path(home), info.Mode().Perm()&^0o077); err != nil {
		return fmt.Errorf("it holds a key (in %s) that other users may read, and amux cannot stop that (%w); "+
			"give it mode 0600, or write ${NAME} and set that variable", strings.Join(entries, ", "), err)
	}
	return nil
}

// writtenKeys names the entries of a home's config whose key or password stands in the file
// itself, not in a variable. It leaves out those that Load accepts only in a private file.
func writtenKeys(home string) (entries []string) {
	var written Config
	if data, err := os.ReadFile(Path(home)); err != nil || decodeAsWritten(data, &written) != nil {
		return nil
	}
	for name, agent := range written.Agents {
		holds := credential(withoutVariables(agent.BaseURL)) != ""
		for key, value := range agent.Env {
			isKey := key == agent.APIKeyEnv || keyName.MatchString(key) && !settingName.MatchString(key)
			holds = holds || isKey && withoutVariables(value) != ""
		}
		if holds {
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
