package config

import (
	"strings"
	"testing"
)

func TestKeysKnowsEverySecretOfTheConfig(t *testing.T) {
	for name, value := range map[string]string{
		"SCRIPT": "secret-in-a-variable", "MODEL": "the-model's-own", "BOT": "secret-in-the-bot", "TRACKER": "secret-in-a-header",
		"GIT": "secret-in-the-remote", "OPENAI_API_KEY": "secret-in-no-entry", "WIKI_URL": "https://me:secret-in-an-address@wiki.corp.internal/",
		"WIKI_PROJECT": "platform-engineering",
	} {
		t.Setenv(name, value)
	}
	c, err := load(t, `
secrets: {A: {env: SCRIPT}}
agents: {a: {base_url: "http://127.0.0.1:1/v1", api_key_env: MODEL}, b: {command: [b], env: {B_TOKEN: secret-in-an-agent}}}
bots: [{app_id: cli_a1, app_secret_env: BOT}]
remote: {url: "https://me:${GIT}@git.example.com/a.git"}
mcp_servers:
  tracker: {url: "https://mcp.example.com", headers: {Authorization: "Bearer ${TRACKER}"}}
  wiki: {command: [wiki], env: {URL: "${WIKI_URL}", PROJECT: "${WIKI_PROJECT}", API_KEY: secret-in-the-file}}
`)
	if err != nil {
		t.Fatal(err)
	}
	scanner := c.Keys()
	for value := range strings.FieldsSeq(`secret-in-a-variable the-model's-own secret-in-the-bot secret-in-a-header secret-in-the-remote
		secret-in-no-entry secret-in-an-address secret-in-an-agent secret-in-the-file`) {
		if keys := scanner.Find([]byte("Say " + value)); len(keys) != 1 || !keys[0].Configured {
			t.Errorf("%s is found as %v", value, keys)
		}
	}
	if keys := scanner.Find([]byte("Ask platform-engineering, or see https://wiki.corp.internal/")); len(keys) > 0 {
		t.Errorf("a server's plain settings are found as %v", keys)
	}
}

func TestNoAgentInheritsTheRemotesCredential(t *testing.T) {
	for name, value := range map[string]string{"WHO": "amux", "TOKEN": "t%40ken", "SITE": "git.example.com", "WHOLE": "https://amux:t@git.example.com/a.git"} {
		t.Setenv(name, value)
	}
	for url, want := range map[string]string{
		"https://${WHO}:${TOKEN}@${SITE}/a.git":        "TOKEN",
		"https://${TOKEN}@${SITE}/a.git":               "TOKEN",
		"https://${TOKEN}:@${SITE}/a.git":              "TOKEN",
		"https://${TOKEN}:x-oauth-basic@${SITE}/a.git": "TOKEN",
		"${WHOLE}":                   "WHOLE",
		"ssh://${WHO}@${SITE}/a.git": "",
		"/srv/${WHO}.git":            "",
	} {
		config := defaults()
		if err := decode([]byte("remote: {url: '"+url+"'}"), &config); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(config.SecretVariables(), " "); got != want {
			t.Errorf("with %s, the secrets are %q, want %q", url, got, want)
		}
	}
}
