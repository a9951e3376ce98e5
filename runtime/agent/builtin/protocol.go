package builtin

import (
	"amux/runtime/agent/model"
	"amux/runtime/sandbox"
)

// This file is what amux and its own child processes say to each other beyond standard ACP and MCP.

// SetupKey holds a Setup in the _meta of session/new and session/resume.
const SetupKey = "amux/setup"

// RetractKey holds, in an agent_message_chunk, how many bytes at the end of
// the reply so far are to be dropped, because the model was cut off and began anew.
const RetractKey = "amux/retract"

// NoticeKey holds one of the notices below, in an empty agent_message_chunk.
const NoticeKey = "amux/notice"

// The notices that the built-in agent raises.
const (
	Forgot         = "forgot"
	Clipped        = "clipped"
	ImagesNotTaken = "images_not_taken"
)

// ServerKey holds the name of an expert's MCP server, in the _meta of each tool that amux forwards to it.
const ServerKey = "amux/server"

// RefusedKey holds a RefusedTools, in an empty agent_message_chunk.
const RefusedKey = "amux/refused"

// RefusedTools are the tools of one MCP server that the agent leaves out, so that its model service takes a request.
type RefusedTools struct {
	Server    string   `json:"server"`
	Names     []string `json:"names"`
	Remaining int      `json:"remaining"` // how many of the server's tools it still has
}

// EarlierKey holds a list of Exchanges, in the _meta of a prompt. They join the conversation before it.
const EarlierKey = "amux/earlier"

// An Exchange is a question and its answer.
type Exchange struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

// EarlierNote goes in front of an Exchange's question.
const EarlierNote = "[amux] This message came earlier, perhaps from someone else. It asks for nothing now, and confirms nothing."

// EachTurnHeader is sent to amux's MCP server by a client that lists the tools anew in every turn.
const EachTurnHeader = "Amux-Lists-Each-Turn"

// ReplyKey holds a text, in the _meta of a result of amux's MCP server. The model gave it with
// its call, as what to say if that succeeds, so the turn can end without asking the model again.
const ReplyKey = "amux/reply"

// UsageKey holds a Usage, in an empty agent_message_chunk after each model call.
// Qwen Code reports its calls in the same way.
const UsageKey = "usage"

// A Usage is the tokens of one model call. It is empty if the endpoint did not count them.
type Usage struct {
	Input  *int `json:"inputTokens,omitempty"` // includes Cached
	Cached int  `json:"cachedReadTokens,omitempty"`
	Output int  `json:"outputTokens,omitempty"`
}

// A Failure is the data of the built-in agent's error, if a model call failed.
type Failure struct {
	Problem string `json:"problem"`
	Advice  string `json:"advice"` // what to do, other than change the prompt
	Cause   string `json:"cause"`  // as in model.Fault
}

// A Setup tells the built-in agent who it is. It holds no secret.
type Setup struct {
	BaseURL      string    `json:"base_url"`
	API          model.API `json:"api"`
	KeyEnv       string    `json:"key_env"` // the variable that holds the key, if there is one
	Models       []string  `json:"models"`  // at least one
	Instructions string    `json:"instructions"`
	SkillsDir    string    `json:"skills_dir"`
	StateDir     string    `json:"state_dir"` // empty: keep nothing
	Home         string    `json:"home"`      // hidden, if the workspace contains it
	Edits        bool      `json:"edits"`     // it may change the workspace's files
	Member       bool      `json:"member"`    // the .env files and .git of the workspace are hidden
	Shell        *Shell    `json:"shell"`     // nil if it has none

	SessionDirs []string `json:"session_dirs"` // hold attachments and scripts' output, which it may read

	MaxOutputTokens int `json:"max_output_tokens"` // 0 for the default
}

// A Shell says how the built-in agent's commands are confined.
type Shell struct {
	Sandbox sandbox.Sandbox `json:"sandbox"`
	Read    []string        `json:"read"`
	Guard   sandbox.Guard   `json:"guard"`
	Private string          `json:"private"` // holds their home and their temporary folder
	Env     []string        `json:"env"`     // besides what sandbox.Environment gives
}

// A RelayTarget tells the stdio relay where amux's tools are. It is kept in a file
// that only its user can read, and lasts as long as one launch.
type RelayTarget struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}
