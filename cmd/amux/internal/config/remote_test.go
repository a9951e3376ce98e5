package config

import (
	"strings"
	"testing"
)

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
