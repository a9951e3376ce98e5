package config

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"amux/skills/keyscan"
)

var (
	keyName = regexp.MustCompile(`(?i)key|token|secret|passw`)
	// A server may read any variable. These hold what an expert has good reason to mention.
	settingName = regexp.MustCompile(`(?i)(^|_)(url|uri|endpoint|host|domain|dir|path|root|file|user|(user|host)?name|e?mail|region|project|org|id)$`)
)

// usualKeys hold the keys that amux or a preset uses with no entry in the config.
var usualKeys = []string{
	"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENCODE_API_KEY",
	"AMUX_JOIN_TOKEN",
}

// Keys returns the Scanner that keeps keys out of the library. It knows every secret that c leads to.
func (c Config) Keys() keyscan.Scanner {
	values := map[string]string{}
	variable := func(name string) { values["$"+name] = os.Getenv(name) }
	for _, name := range usualKeys {
		variable(name)
	}
	for _, name := range c.Bots.SecretVariables() {
		variable(name)
	}
	for _, bot := range c.Bots {
		values["the app_secret of the bot "+bot.Label()] = bot.AppSecret
	}
	for name, value := range c.Secrets.Values() {
		values["secrets."+name] = value
	}
	for name, agent := range c.Agents {
		variable(agent.APIKeyEnv)
		for key, value := range agent.Env {
			if key == agent.APIKeyEnv || keyName.MatchString(key) && !settingName.MatchString(key) {
				values[fmt.Sprintf("agents.%s.env.%s", name, key)] = value
			}
		}
		maps.Copy(values, keysInURL("agents."+name+".base_url", agent.BaseURL))
	}
	for name := range c.MCPServers {
		for key, value := range c.MCPServers.Keys(name) {
			if place := fmt.Sprintf("%s of mcp_servers.%s", key, name); settingName.MatchString(key) {
				maps.Copy(values, keysInURL(place, value))
			} else {
				values[place] = strings.TrimPrefix(value, "Bearer ")
			}
		}
	}
	values["the credential in remote.url"] = credential(c.Remote.URL)
	return keyscan.New(values, c.Authoring.AllowSecrets)
}

// keysInURL returns the password of an address, and the keys in its query.
func keysInURL(place, address string) map[string]string {
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	password, _ := u.User.Password()
	keys := map[string]string{"the password in " + place: password}
	for name, values := range u.Query() {
		if keyName.MatchString(name) {
			keys[name+" in "+place] = values[0]
		}
	}
	return keys
}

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
		return fmt.Errorf("%s needs a file of mode 0600, and this one is %04o; run chmod 600 on it, or use %s",
			key, info.Mode().Perm(), alternative)
	}
	return err
}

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

// credential returns a web URL's password, or else what stands in the user's place, which may be a token.
func credential(address string) string {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(u.Scheme, "http") {
		return ""
	} else if password, has := u.User.Password(); has && password != "x-oauth-basic" { // with which GitHub reads the user as a token
		return password
	}
	return u.User.Username()
}

// credentialVariables names the variables that gave a URL its credential.
func credentialVariables(written, expanded string) (names []string) {
	secret := credential(expanded)
	if secret == "" { // as in https://TOKEN:@HOST
		secret = credential(strings.Replace(expanded, ":@", "@", 1))
	}
	for _, match := range reference.FindAllStringSubmatch(written, -1) {
		name := match[2]
		if value, _ := url.PathUnescape(os.Getenv(name)); secret != "" && strings.Contains(value, secret) {
			names = append(names, name)
		}
	}
	return names
}
