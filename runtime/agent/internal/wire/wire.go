// Package wire is what amux and its built-in agent say to each other beyond
// standard ACP. All of it travels in _meta.
package wire

// SetupKey holds a Setup in session/new and session/resume.
const SetupKey = "amux/setup"

// RetractKey holds, in an agent_message_chunk, how many bytes at the end of
// the reply so far are void, because the model was cut off and began anew.
const RetractKey = "amux/retract"

// A Setup tells the built-in agent who it is. It holds no secret.
type Setup struct {
	BaseURL      string   `json:"base_url"`
	KeyEnv       string   `json:"key_env"` // the variable that holds the key, if there is one
	Models       []string `json:"models"`  // at least one
	Instructions string   `json:"instructions"`
	SkillsDir    string   `json:"skills_dir"`
	StateDir     string   `json:"state_dir"` // empty: keep nothing
	Home         string   `json:"home"`      // hidden, if the workspace contains it
}
