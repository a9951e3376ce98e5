package approval

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"amux/runtime/turn"
	"amux/skills"
)

func TestAnAgentsPlanHasTheDigestThatReleasesStored(t *testing.T) {
	plan := Plan{Post: turn.Plan{
		Cases: []string{"one", "two"}, Impact: "none", Runs: 4,
		Conditions: turn.Conditions{Agent: "a", Model: "m", Worker: "w", Given: skills.ReadOnly, Permission: skills.Full},
	}}
	stored := fmt.Sprintf("%x", sha256.Sum256([]byte(`{["one" "two"] "none"} {"a" "m" "w" "read-only" "full"}`)))
	if got := plan.digest(); got != stored {
		t.Errorf("the digest is %s, want %s", got, stored)
	}
}
