package builtin

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"amux/gitops/refusal"
	"amux/runtime/sandbox"
)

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
