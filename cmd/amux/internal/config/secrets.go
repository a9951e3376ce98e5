package config

import (
	"fmt"
	"os"
	"slices"
)

// SecretVariables names the variables that no agent inherits.
func (c Config) SecretVariables() []string {
	return slices.Concat(c.Bots.SecretVariables(), c.Secrets.Variables(), c.MCPServers.Variables(), c.remoteSecrets)
}

func (c Config) checkSecretsArePrivate(file string) error {
	for _, secret := range c.Secrets {
		if secret.Value != "" {
			return checkPrivate(file, "secrets: a value", "env")
		}
	}
	return nil
}

// checkPrivate refuses a file that others can read, although its key holds a secret.
func checkPrivate(file, key, alternative string) error {
	info, err := os.Stat(file)
	if err == nil && info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s needs a file of mode 0600, and this one is %04o; run chmod 600 on it, or use %s", key, info.Mode().Perm(), alternative)
	}
	return err
}
