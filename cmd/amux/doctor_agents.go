package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"amux/mcp"
	"amux/runtime/agent"
	"amux/runtime/agent/model"
	"amux/runtime/task"
)

// maxModelsShown keeps a line short: some agents know hundreds of models.
const maxModelsShown = 12

// minContext holds a chat's instructions, tools and amux's Skill (about 4,400
// tokens), one full page of a tool's result (about 10,000), and an answer.
const minContext = 16384

var errNoToolCall = errors.New("the model answered, but did not call the tool that it was asked to; a model that cannot call tools can talk, but cannot read or change experts")

// startProbe serves amux's tools for the agents of local, with no library behind them.
func (h *home) startProbe(ctx context.Context, local *agent.Local) (task.Probe, error) {
	tools, err := mcp.Listen()
	if err != nil {
		return task.Probe{}, fmt.Errorf("amux cannot serve its tools (%w); let it listen on 127.0.0.1", err)
	}
	probe := task.NewProbe(local, tools.URL(), h.log)
	h.background(ctx, func(ctx context.Context) error { return tools.ServeProbe(ctx, version, probe) })
	return probe, nil
}

func (d *doctor) checkAgents(ctx context.Context, r report) {
	if d.salvaged && len(d.config.Agents) == 0 {
		r.Warn("model", errors.New("not checked until the config is mended"))
		return
	}
	local, err := d.localLauncher()
	if err != nil {
		r.Fail("agents", err)
		return
	}
	probe, err := d.startProbe(ctx, local)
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
	return fmt.Errorf("the server gives the model a context of %d tokens, and a chat needs at least %d; start the server again with %s set to 64000, or as near to it as memory and the model allow",
		window.Tokens, minContext, window.Setting)
}

func (d *doctor) reportTrial(r report, name string, trial task.ProbeResult, err error) {
	if !trial.Started {
		r.Fail("start", err)
		return
	}
	entry := d.config.Agents[name]
	if entry.Command == nil && trial.Name == "amux" {
		trial.Version = version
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
		r.Fail("tools", errors.New("it never connected to amux's tools, so it cannot read or change experts; check that it uses the MCP servers that ACP gives it, and that no proxy takes 127.0.0.1"))
	}
}

func listModels(models []string) string {
	if more := len(models) - maxModelsShown; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(models[:maxModelsShown], ", "), more)
	}
	return cmp.Or(strings.Join(models, ", "), "none listed")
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
