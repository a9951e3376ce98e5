package config

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"strings"

	"amux/skills/keyscan"
)

var (
	keyName = regexp.MustCompile(`(?i)key|token|secret|passw`)
	// A server may read any variable. These hold what an expert has good reason to mention.
	settingName = regexp.MustCompile(`(?i)(^|_)(url|uri|endpoint|host|domain|dir|path|root|file|user|(user|host)?name|e?mail|region|project|org|id)$`)
)

// usualKeys hold the keys that amux or a preset uses with no entry in the config.
var usualKeys = []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENCODE_API_KEY", "AMUX_JOIN_TOKEN"}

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
