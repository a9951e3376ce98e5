package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"amux/runtime/agent"
	"amux/runtime/agent/model"
	"amux/runtime/sandbox"
	"amux/runtime/task"
	"amux/skills"
	"amux/skills/shorten"
)

// maxModelsShown keeps a line short: some agents know hundreds of models.
const maxModelsShown = 12

// minContext holds a chat's instructions, tools and amux's Skill (about 4,400
// tokens), one full page of a tool's result (about 10,000), and an answer.
const minContext = 16384

var errNoToolCall = errors.New("the model answered, but did not call the tool that it was asked to; " +
	"a model that cannot call tools can talk, but cannot read or change experts")

func (d *doctor) checkAgents(ctx context.Context, r report) {
	if d.salvaged && len(d.Config.Agents) == 0 {
		r.Warn("model", errors.New("not checked until the config is mended"))
		return
	}
	local, err := d.LocalLauncher()
	if err != nil {
		r.Fail("agents", err)
		return
	}
	probe, err := d.StartProbe(ctx, local)
	if err != nil {
		r.Fail("agents", err)
		return
	}
	for _, name := range local.Agents() {
		trial, err := probe.Try(ctx, name)
		d.reportTrial(r.about("agent "+name), name, trial, err)
		if trial.Started {
			d.reportUnconfined(r.about("agent "+name), local.ConfigOf(name))
			reportContext(r.about("agent "+name), local.ContextWindow(ctx, name, trial.Model))
		}
	}
}

func reportContext(r report, window model.ContextWindow) {
	if err := checkContext(window); err != nil {
		r.Fail("context", err)
	} else if window.Tokens > 0 {
		r.Pass("context", "%d tokens, set by %s", window.Tokens, window.Setting)
	}
}

// checkContext refuses a context that is known to be too small for a chat.
func checkContext(window model.ContextWindow) error {
	if window.Tokens == 0 || window.Tokens >= minContext {
		return nil
	}
	return fmt.Errorf("the server gives the model a context of %d tokens, and a chat needs at least %d; "+
		"start the server again with %s set to 64000, or as near to it as memory and the model allow",
		window.Tokens, minContext, window.Setting)
}

func (d *doctor) reportTrial(r report, name string, trial task.ProbeResult, err error) {
	if !trial.Started {
		r.Fail("start", err)
		return
	}
	entry := d.Config.Agents[name]
	if entry.Command == nil && trial.Name == "amux" {
		trial.Version = d.Version
	}
	r.Pass("start", "%s, version %s; models: %s", cmp.Or(trial.Name, name), cmp.Or(trial.Version, "unknown"), listModels(trial.Models))

	switch {
	case err != nil:
		r.Fail("model", trialError(err))
	case trial.CalledTool:
		r.Pass("model", "%s answered twice, and called a tool", cmp.Or(trial.Model, "its default model"))
	case trial.Answered && entry.Command == nil:
		r.Warn("model", errNoToolCall)
	case trial.Answered:
		r.Pass("model", "%s answered", cmp.Or(trial.Model, "its default model"))
	}
	for _, model := range entry.Models {
		if len(trial.Models) > 0 && model != trial.Model && !slices.Contains(trial.Models, model) {
			r.Warn("model", fmt.Errorf("the agent does not list %q; correct its models in config.yaml", model))
		}
	}

	if trial.ReachedTools {
		r.Pass("tools", "it reached amux's tools")
	} else if err == nil {
		r.Fail("tools", errors.New("it never connected to amux's tools, so it cannot read or change experts; "+
			"check that it uses the MCP servers that ACP gives it, and that no proxy takes 127.0.0.1"))
	}
}

func listModels(models []string) string {
	return cmp.Or(shorten.List(models, maxModelsShown), "none listed")
}

// trialError words a failed trial for the user. It leaves out the agent that
// passed the failure on, and any advice about the prompt, as amux wrote that.
func trialError(err error) error {
	switch failure, ok := errors.AsType[*agent.Failure](err); {
	case !ok:
		return err
	case failure.Advice == "":
		return errors.New(failure.Problem)
	default:
		return fmt.Errorf("%s; %s", failure.Problem, failure.Advice)
	}
}

// checkSandbox only warns, since experts that just read and talk on the built-in agent need no sandbox.
func (d *doctor) checkSandbox(r report) {
	const topic = "sandbox"
	box := sandbox.Sandbox{Home: d.Path, Config: d.Config.Sandbox}
	switch enforced, err := box.Enforces(); {
	case err == nil:
		r.Pass(topic, "%s", enforced)
	case box.Config.IsRequired():
		r.Warn(topic, fmt.Errorf("scripts, the built-in shell, "+
			"commands with sandbox: true and presets without sandbox: false are refused, because %w", err))
	default:
		r.Warn(topic,
			fmt.Errorf("sandbox.required is false, so scripts, shells and presets can reach amux's home and its secrets: %w", err))
	}
	if err := sandbox.Breaks(); err != nil {
		r.Warn(topic, err)
	}
	for _, path := range box.Missing() {
		r.Warn(topic, fmt.Errorf("%s does not exist, so nothing is granted there; create it, or correct config.yaml", path))
	}
}

// reportUnconfined warns of a preset or a command that runs outside the sandbox.
func (d *doctor) reportUnconfined(r report, entry agent.Config) {
	const (
		members = "amux cannot keep a member's turn from the workspace's .env files and .git"
		keys    = "it can read amux's keys and secrets, and change the library"
	)
	remedy := "give it sandbox: true in config.yaml"
	switch _, err := (sandbox.Sandbox{Home: d.Path, Config: d.Config.Sandbox}).Enforces(); {
	case entry.Preset == "" && entry.Command == nil, entry.Sandboxed() && err == nil:
		return
	case entry.Sandboxed():
		remedy = "mend the sandbox, and remove sandbox.required from config.yaml"
	case entry.Preset != "":
		remedy = "remove its sandbox: false from config.yaml"
	}
	switch {
	case entry.Preset != "":
		r.Warn("sandbox", fmt.Errorf("it has none, so %s, and for an expert with full permission %s; %s", members, keys, remedy))
	case entry.Permission == nil || *entry.Permission == skills.Full:
		r.Warn("sandbox", fmt.Errorf("it has full permission and no sandbox, so %s, and %s; %s", keys, members, remedy))
	default:
		r.Warn("sandbox", fmt.Errorf("it has none, so %s; %s", members, remedy))
	}
}
