package skills

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestAProfileAsksForScriptsSecretsAndServers(t *testing.T) {
	p, _ := mustLoad(t, sound(withKeys("scripts: network\nsecrets: [WIKI_TOKEN, WIKI_TOKEN]\nmcp_servers: [lost-server]\n")).fs()).Profile("dba")
	if p.Scripts != NetworkScripts || !slices.Equal(p.Secrets, []string{"WIKI_TOKEN"}) || !slices.Equal(p.MCPServers, []string{"lost-server"}) {
		t.Errorf("got %+v", p)
	}
	for keys, says := range map[string]string{
		"scripts: true":        "use offline, network or none",
		"scripts: [offline]":   "needs a single value",
		"secrets: WIKI_TOKEN":  "must be a list",
		"secrets: [TOKEN=abc]": "keep the value out of the name",
		"mcp_servers: [a b]":   "cannot name a server",
	} {
		wantFinding(t, sound(withKeys(keys)).fs(), dbaProfile+":2", says)
	}
}

// A Snapshot's digest covers this JSON, and stored Sessions hold digests.
func TestAProfileThatAsksForNothingKeepsItsJSON(t *testing.T) {
	got, err := json.Marshal(Profile{Name: "dba", Description: "SQL.", Instructions: []string{promptFile}})
	if want := `{"name":"dba","description":"SQL.","instructions":["prompt.md"],"permission":"read-only"}`; string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
