// Package agent starts agents and talks to them. A Launcher turns a Spec into
// a running Process, and Start drives any Process over the Agent Client
// Protocol (ACP), so the rest of amux never learns which agent it has, or where.
//
// Local is this machine's Launcher. It starts three kinds of agent: amux's own (package builtin),
// a preset (preset*.go), and any command that speaks ACP.
package agent

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"amux/gitops/refusal"
	"amux/runtime/tools"
	"amux/skills"
)

// A Launcher starts agent processes.
type Launcher interface {
	// Place says where and on which agent a launch would run. It starts nothing.
	Place(ctx context.Context, want Want) (Placement, error)
	// Launch starts a process. ctx bounds the start, not the process's life.
	Launch(ctx context.Context, spec Spec) (*Process, error)
}

// A Want asks for a place to run. The zero Want is this machine's default agent.
type Want struct {
	Worker, Agent string
	Session       string // if any worker will do, the one that this Session last ran on comes first
}

// A Placement is one agent on one machine.
type Placement struct {
	Worker, Agent string
	Models        []string          // empty: whatever the agent has
	Confined      bool              // whether amux can hold the agent to a Spec's Permission
	Permission    skills.Permission // what the agent can do if it is not Confined
}

// Model picks a model that both the agent and allowed permit: asked, or the
// first one if none was asked for. An empty list permits any model. An empty
// result leaves the choice to the agent.
func (p Placement) Model(allowed []string, asked string) (string, error) {
	shared := p.Models
	if len(allowed) > 0 {
		shared = slices.DeleteFunc(slices.Clone(allowed), func(model string) bool { return !p.offers(model) })
	}
	switch {
	case len(allowed) == 0 && len(shared) == 0, slices.Contains(shared, asked):
		return asked, nil
	case len(shared) == 0:
		return "", refusal.New(refusal.NoAgent,
			"the expert runs only on %s, but the agent %q has %s; add one of the expert's models to the agent in config.yaml",
			strings.Join(allowed, ", "), p.Agent, strings.Join(p.Models, ", "))
	case asked != "":
		return "", refusal.New(refusal.InvalidRequest, "the model %q is not available to this expert on the agent %q; choose from %s",
			asked, p.Agent, strings.Join(shared, ", "))
	}
	return shared[0], nil
}

func (p Placement) offers(model string) bool {
	return len(p.Models) == 0 || slices.Contains(p.Models, model)
}

// A Spec is all that one launch needs. It is plain data, so that it can be sent to a worker.
type Spec struct {
	Placement  Placement
	Session    string // AMUX_SESSION_ID; also names the agent's private state and default workspace
	Thread     string // gives one of several conversations in a Session a private state of its own
	Task       bool   // one prompt: keep no state afterwards
	Model      string
	Permission skills.Permission
	Member     bool // it serves turns without an owner's access, so the workspace's secrets are hidden from it

	Files        skills.Files // the private copy, by path under AMUX_PROFILE_DIR
	Instructions string       // for the model; the list of Skills is added to them
	Skills       []skills.Skill
	Scripts      skills.ScriptAccess
	Secrets      []string // for its scripts, by name; the values are those of the agent's machine

	Workspace string // empty: a folder of the Session's own
	CopyOf    string // a Session: a Task works in a throw-away copy of its Workspace, or of its own folder
	// Inputs are put in the workspace of a Task that has an empty one of its own.
	Inputs skills.Files `json:",omitempty"`
	// Attachments are its caller's, from NamedAttachments. A Task may read those that are on its machine.
	Attachments []string `json:",omitempty"`

	Tools  *Tools // nil if there are none
	Resume string // Conn.ID of an earlier launch
}

// A Process is a running agent that speaks ACP. Once the agent has gone, Read
// returns an error that says why. Close ends the agent, cleans up after it and
// unblocks Read and Write; it may be called concurrently and more than once.
type Process struct {
	io.ReadWriteCloser
	Setup Setup
	// RunScript runs one of the expert's scripts where the agent is. It may be nil.
	RunScript func(context.Context, tools.ScriptCall) (tools.ScriptResult, error)
	// Written reads what a Task has changed in a workspace of its own. It is nil for any other launch.
	Written func(context.Context) (Written, error)
	// DroppedPicture reports whether Setup.PictureLog has told of one since the last call.
	DroppedPicture func(context.Context) bool
	Files          Files

	secrets secretValues
}

// A Setup tells Start how to open a Process's ACP session. It is plain data.
type Setup struct {
	Folder   string // holds the launch's private files
	Cwd      string
	Servers  []acp.McpServer
	Stdio    []acp.McpServer // instead of Servers, if the agent has no MCP over HTTP
	Meta     acp.Meta
	Mode     string   // in the agent's own words; empty keeps its default
	Model    string   // as config.yaml names it; likewise
	Models   []string // for About, if the agent's own list says nothing of its endpoint
	Preamble string   // goes in front of the first prompt
	Login    string   // what to do if the agent is not logged in; empty if amux cannot tell
	Preset   bool     // its settings allow all that its permission does, so what it asks for goes beyond that
	// PictureModels are the only models that the agent shows pictures to, in its own words. If nil, it shows them to any.
	PictureModels []string
	// PictureLog is set for an agent that tells only its log when it asks again without a refused picture.
	PictureLog *PictureLog `json:",omitempty"`
	// Sandboxed says that a failure to start may be the sandbox's doing.
	Sandboxed bool

	// MissingSecrets are those of the Spec's that its scripts would get, and that have no value on the agent's machine.
	MissingSecrets []string `json:",omitempty"`
}
