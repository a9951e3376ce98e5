package hub

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/internal/launch"
	"amux/runtime/task"
)

const (
	// probeAnswer is how long a model has to answer. A local one may have to load first.
	probeAnswer = 45 * time.Second
	// probeTools is how long an agent has to connect to amux's tools.
	probeTools = 5 * time.Second
)

// A Probe tries agents. It needs no library, and stores nothing.
type Probe struct{ hub *Hub }

// NewProbe returns a Probe whose agents look for amux's tools at toolsURL.
func NewProbe(launcher agent.Launcher, toolsURL string, log zerolog.Logger) Probe {
	starter := &launch.Starter{Launcher: launcher, ToolsURL: toolsURL, Log: log}
	return Probe{&Hub{starter: starter, tasks: task.NewRunner(task.Options{Starter: starter, Log: log})}}
}

// Hub is for the tool server alone: it knows the agents' credentials, and has no Sessions.
func (p Probe) Hub() *Hub { return p.hub }

// A Trial is how far an agent got.
type Trial struct {
	agent.About
	Started      bool
	Model        string // empty if the agent chose
	Answered     bool
	ReachedTools bool
}

// Try starts an agent on its first model, and has it answer one prompt. An
// agent that cannot be confined is prompted only if it does not connect to
// amux's tools unasked, and need not answer.
func (p Probe) Try(ctx context.Context, name string) (trial Trial, err error) {
	placement, err := p.hub.starter.Launcher.Place(ctx, agent.Want{Agent: name})
	if err != nil {
		return trial, err
	}
	if trial.Model, err = placement.Model(nil, ""); err != nil {
		return trial, err
	}
	process, err := p.hub.starter.Probe(ctx, placement, trial.Model)
	if err != nil {
		return trial, err
	}
	defer process.Close()
	trial.Started, trial.About = true, process.About()

	if placement.Confined {
		err = greet(ctx, process, probeAnswer)
		trial.Answered = err == nil
	}
	if err == nil && !awaitTools(ctx, process) && !placement.Confined {
		trial.Answered = greet(ctx, process, probeTools) == nil
	}
	trial.ReachedTools = process.ReachedTools()
	return trial, err
}

func greet(ctx context.Context, process *launch.Agent, patience time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience,
		refusal.New(refusal.AgentFailed, "the model gave no answer within %v; check that it is running, and try again once it has loaded", patience))
	defer cancel()
	_, err := process.Conn.Prompt(ctx, "Reply with the word OK.", nil) // the Conn's own lends no authority
	return err
}

func awaitTools(ctx context.Context, process *launch.Agent) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTools)
	defer cancel()
	for tick := time.Tick(20 * time.Millisecond); !process.ReachedTools(); {
		select {
		case <-ctx.Done():
			return false
		case <-tick:
		}
	}
	return true
}
