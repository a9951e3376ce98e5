package task

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/turn"
	"amux/skills"
)

const probeBriefing = `amux is checking that it can reach you. Do only what each message asks.
The text below is here to make this request as long as one in a real chat. Do not act on it.

`

// Probe launches an agent read-only and with no expert, to see whether it works.
// It keeps no state, and its credential lists amux's tools but can call none.
func (s *Starter) Probe(ctx context.Context, placement agent.Placement, model string) (*Agent, error) {
	amuxSkill, files := skills.AmuxSkill()
	folder := string(skills.SkillUnit(amuxSkill.Name))
	manual := string(files[folder+"/SKILL.md"].Data) + string(files[folder+"/references/packs.md"].Data)
	token := s.credentials.issue(turn.Caller{})
	conn, err := agent.Start(ctx, s.Launcher, agent.Spec{
		Placement: placement, Session: uuid.NewString(), Task: true, Model: model,
		Instructions: probeBriefing + manual,
		Tools:        &agent.Tools{URL: s.ToolsURL, Token: token},
	}, s.Log)
	if err != nil {
		s.credentials.revoke(token)
		return nil, err
	}
	return &Agent{Conn: conn, starter: s, token: token}, nil
}

const (
	// probeAnswer is how long a model has for each turn. A local one may have to load first.
	probeAnswer = 2 * time.Minute
	// probeTools is how long an agent has to connect to amux's tools.
	probeTools = 5 * time.Second
)

const (
	askForCall = "Call the tool local_expert_read once, with no arguments. It will refuse, which is expected. " +
		"Then reply with the word OK."
	askForAnswer = "Reply with the word OK. Use no tool."
)

// A Probe tries agents. It needs no library, and stores nothing.
type Probe struct{ starter *Starter }

// NewProbe returns a Probe whose agents look for amux's tools at toolsURL.
func NewProbe(launcher agent.Launcher, toolsURL string, log zerolog.Logger) Probe {
	return Probe{&Starter{Launcher: launcher, ToolsURL: toolsURL, Log: log}}
}

// Authenticate recognises the credential of an agent that is being tried. Its caller may do nothing.
func (p Probe) Authenticate(token string) (turn.Caller, error) { return p.starter.Authenticate(token) }

// A ProbeResult says how far an agent got.
type ProbeResult struct {
	agent.About
	Started      bool
	Model        string // empty if the agent chose
	Answered     bool   // every prompt
	CalledTool   bool   // when it was asked to
	ReachedTools bool
}

// Try starts an agent on its first model, and holds two turns with it, the first
// of which asks for a tool call. Many endpoints accept a first request, and refuse
// one that repeats the model's own call or answer.
//
// An agent that cannot be confined is never asked for a call. It gets one prompt,
// which it need not answer, and only if it does not connect to amux's tools by itself.
func (p Probe) Try(ctx context.Context, name string) (result ProbeResult, err error) {
	placement, err := p.starter.Launcher.Place(ctx, agent.Want{Agent: name})
	if err != nil {
		return result, err
	}
	if result.Model, err = placement.Model(nil, ""); err != nil {
		return result, err
	}
	process, err := p.starter.Probe(ctx, placement, result.Model)
	if err != nil {
		return result, err
	}
	defer process.Close()
	result.Started, result.About = true, process.About()

	if placement.Confined {
		if result.CalledTool, err = probeTurn(ctx, process, askForCall, probeAnswer); err == nil {
			_, err = probeTurn(ctx, process, askForAnswer, probeAnswer)
		}
		result.Answered = err == nil
	}
	if err == nil && !awaitTools(ctx, process) && !placement.Confined {
		_, unanswered := probeTurn(ctx, process, askForAnswer, probeTools)
		result.Answered = unanswered == nil
	}
	result.ReachedTools = process.ReachedTools()
	return result, err
}

func probeTurn(ctx context.Context, process *Agent, prompt string, timeout time.Duration) (calledTool bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout,
		refusal.New(refusal.AgentFailed,
			"the model gave no answer within %v; check that it is running, and try again once it has loaded", timeout))
	defer cancel()
	var trimmed bool
	// Unlike process.Ask, this gives the agent's calls no authority.
	_, err = process.Conn.Ask(ctx, agent.Prompt{Text: prompt}, func(update agent.Update) {
		calledTool = calledTool || update.Tool != ""
		trimmed = trimmed || update.Notice == agent.Forgot || update.Notice == agent.Clipped
	})
	if err == nil && trimmed {
		err = refusal.New(refusal.AgentFailed,
			"even a short conversation does not fit the model's context; "+
				"give the model a larger context on its server, or choose another model")
	}
	return calledTool, err
}

func awaitTools(ctx context.Context, process *Agent) bool {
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
