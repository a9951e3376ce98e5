package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"amux/gitops/refusal"
	"amux/runtime/agent/model"
	"amux/runtime/sandbox"
	"amux/skills/shorten"
)

const (
	maxToolTime    = 2 * time.Minute
	maxRunTime     = (sandbox.MaxTimeout + 30) * time.Second // for a tool that has a deadline of its own
	maxResultBytes = 64 << 10                                // a last resort: every tool pages below it
	maxQuotedBytes = 240                                     // of arguments that cannot be read
)

// A tool is something that the model can call, with a JSON object.
type tool struct {
	model.Tool
	run     func(ctx context.Context, arguments json.RawMessage) (string, error)
	timeout time.Duration
	canWork func() bool // nil if it always can
	server  string      // the expert's MCP server that it belongs to; empty for amux's own
}

// usable returns the tools that can work now. The model is offered only those; another still says why it cannot.
func usable(tools []tool) []tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t tool) bool { return t.canWork != nil && !t.canWork() })
}

// newTool makes a tool of a function whose input has the given schema.
func newTool[Input any](name, description, schema string, run func(context.Context, Input) (string, error)) tool {
	described := model.Tool{Name: name, Description: description, Parameters: json.RawMessage(schema)}
	return tool{Tool: described, timeout: maxToolTime, run: func(ctx context.Context, arguments json.RawMessage) (string, error) {
		var input Input
		if err := json.Unmarshal(arguments, &input); err != nil {
			return "", fmt.Errorf("invalid arguments: %w", err)
		}
		return run(ctx, input)
	}}
}

// ownTools returns the tools that the agent runs itself, as far as its permission goes.
func ownTools(setup Setup, workspace string) []tool {
	f := filesOf(setup, workspace)
	tools := f.tools()
	if setup.Edits {
		tools = append(tools, f.editTools()...)
	}
	if setup.Shell != nil {
		tools = append(tools, shell{*setup.Shell, workspace}.tool())
	}
	return tools
}

// ToolNames returns the names of all the tools that the agent may run itself.
func ToolNames() []string {
	return namesOf(ownTools(Setup{Edits: true, Shell: &Shell{}}, ""))
}

func namesOf(tools []tool) (names []string) {
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return names
}

func definitions(tools []tool) (described []model.Tool) {
	for _, t := range tools {
		described = append(described, t.Tool)
	}
	return described
}

// run returns what the model is told. A failure is a result too, so that the model can correct its call.
func run(ctx context.Context, tools []tool, c model.Call) (string, acp.ToolCallStatus) {
	result, err := dispatch(ctx, tools, c)
	switch {
	case err == nil:
		return shorten.Bytes(result, maxResultBytes, "…"), acp.ToolCallStatusCompleted
	case ctx.Err() != nil:
		return noResult, acp.ToolCallStatusFailed
	}
	return shorten.Bytes("Error: "+err.Error(), maxResultBytes, "…"), acp.ToolCallStatusFailed
}

func dispatch(ctx context.Context, tools []tool, c model.Call) (string, error) {
	i := slices.IndexFunc(tools, func(t tool) bool { return t.Name == c.Name })
	if i < 0 {
		return "", fmt.Errorf("there is no tool %q; the tools are %s", c.Name, strings.Join(namesOf(usable(tools)), ", "))
	}
	arguments, err := c.Object()
	if err != nil {
		return "", fmt.Errorf("invalid arguments (%w); call the tool again with one JSON object, not: %s",
			err, shorten.Bytes(string(arguments), maxQuotedBytes, "…"))
	}
	ctx, cancel := context.WithTimeout(ctx, tools[i].timeout)
	defer cancel()
	return tools[i].run(ctx, arguments)
}

// A shell runs the model's commands in the sandbox.
type shell struct {
	Shell
	workspace string
}

func (s shell) tool() tool {
	t := newTool("shell", "Run a shell command in the workspace. It runs in a sandbox, which has the network and the system's tools, "+
		"and can write only the workspace, $HOME and $TMPDIR. Whatever it starts ends with it.",
		fmt.Sprintf(`{"type": "object", "required": ["command"], "properties": {"command": {"type": "string"},
		"timeout_s": {"type": "number", "description": "The default is %d, and the most is %d."}}}`, sandbox.DefaultTimeout, sandbox.MaxTimeout), s.run)
	t.timeout = maxRunTime
	return t
}

type shellInput struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout_s"`
}

func (s shell) run(ctx context.Context, in shellInput) (string, error) {
	if strings.TrimSpace(in.Command) == "" || strings.ContainsRune(in.Command, 0) {
		return "", errors.New("command is missing, or holds a NUL; give a line of shell")
	}
	env, err := sandbox.Environment(s.Private, true)
	if err != nil {
		return "", err
	}
	program := "bash" // which is what models write
	if _, err := exec.LookPath(program); err != nil {
		program = "/bin/sh"
	}
	result, err := s.Sandbox.Run(ctx, sandbox.Job{Timeout: in.Timeout, Command: sandbox.Command{
		Args: []string{program, "-c", in.Command}, Dir: s.workspace, Env: append(env, s.Env...),
		Read: s.Read, Write: []string{s.workspace, s.Private}, Network: true, Guard: s.Guard,
	}})
	if refusal.Is(err, refusal.NoSandbox) {
		return "", fmt.Errorf("%s: %w", refusal.NoSandbox, err)
	} else if err != nil {
		return "", err
	}
	text := result.Stdout
	if result.Stderr != "" {
		text += "\n(standard error)\n" + result.Stderr
	}
	if result.TimedOut {
		return text + "\n(It timed out and was stopped. timeout_s gives it longer.)", nil
	}
	return fmt.Sprintf("%s\n(exit code %d)", text, result.ExitCode), nil
}
