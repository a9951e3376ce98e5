package setup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"amux/cmd/amux/internal/config"
	"amux/cmd/amux/internal/console"
	"amux/runtime/agent"
	"amux/runtime/agent/model"
)

// maxMenuModels keeps the menu on one screen: a gateway offers hundreds of models.
const maxMenuModels = 20

// offeredModels returns none if the endpoint has no list or does not answer.
// That is no failure yet: if something is wrong, the trial says what.
func (s modelStep) offeredModels(ctx context.Context, entry agent.Config) []string {
	if s.noCheck {
		return nil
	}
	offered, _ := entry.OfferedModels(ctx)
	return offered
}

func offers(offered []string, name string) bool {
	return slices.ContainsFunc(offered, func(listed string) bool { return model.SameName(listed, name) })
}

// chooseModel asks which model to use. The default is the endpoint's only
// model, or else suggested, which may be empty.
func (s modelStep) chooseModel(ctx context.Context, offered []string, suggested string) (model string, err error) {
	if len(offered) == 1 && !offers(offered, suggested) {
		suggested = offered[0]
	}
	if len(offered) == 0 {
		return model, s.ask.Fill(ctx, &model, "Model", suggested, "--model")
	}
	if !s.ask.Interactive() {
		console.Say("The endpoint offers: %s.", listModels(offered))
		if suggested == "" {
			return "", console.MissingFlag("--model")
		}
		return suggested, nil // even if it is not listed, as some endpoints leave out their aliases
	}
	if !offers(offered, suggested) {
		suggested = ""
	}
	menu := offered[:min(len(offered), maxMenuModels)]
	console.ShowMenu("The endpoint offers:", menu)
	question := "Model, by number or name"
	if more := len(offered) - len(menu); more > 0 {
		question = fmt.Sprintf("Model, by number or name (%d more are not shown)", more)
	}
	err = s.ask.Fill(ctx, &model, question, suggested, "--model")
	if n, _ := strconv.Atoi(model); n >= 1 && n <= len(menu) {
		model = menu[n-1]
	}
	return model, err
}

// tryModel holds a short conversation the way that a chat would: through the built-in agent, with amux's tools.
func (s modelStep) tryModel(ctx context.Context, entry agent.Config, offered []string) error {
	if s.noCheck {
		return nil
	}
	local, err := agent.NewLocal(s.LocalOptions(map[string]agent.Config{modelAgent: entry}, modelAgent))
	if err != nil {
		return err
	}
	defer local.Close()
	probe, err := s.StartProbe(ctx, local)
	if err != nil {
		return err
	}
	model := entry.Models[0]
	console.Say("Trying %s...", model)
	trial, err := probe.Try(ctx, modelAgent)
	if tooSmall := checkContext(local.ContextWindow(ctx, modelAgent, model)); tooSmall != nil {
		return tooSmall
	}
	switch {
	case err != nil && len(offered) > 0 && !offers(offered, model):
		return fmt.Errorf("%w. The endpoint does not list %q; it offers %s", setupAdvice(err, entry), model, listModels(offered))
	case err != nil:
		return setupAdvice(err, entry)
	case trial.CalledTool:
		console.Say("It called a tool, and answered twice.")
	default:
		console.Say("Warning: %s.", errNoToolCall)
	}
	return nil
}

// setupAdvice words a failed trial for someone who has no config to correct yet.
func setupAdvice(err error, entry agent.Config) error {
	if failure, ok := errors.AsType[*agent.Failure](err); ok {
		switch failure.Cause {
		case agent.WrongAPI:
			failure.Advice = "run amux setup again with --api responses"
		case agent.WrongEntry:
			failure.Advice = "check the base URL, the model's name and the key, and try again"
		}
	}
	text := trialError(err).Error()
	if entry.Env != nil { // the user typed the key, and never saw its variable
		text = strings.ReplaceAll(text, " in "+entry.APIKeyEnv, "")
	}
	return errors.New(text)
}

// stageSandboxes gives sandbox: true to each command agent that works in the sandbox,
// where presets are by default. It leaves an entry that has the key, with either value, as it is.
func (s modelStep) stageSandboxes(ctx context.Context) {
	agents := s.Config.Agents
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		entry := agents[name]
		if s.noCheck || name == modelAgent || entry.Sandbox != nil || entry.Command == nil {
			continue
		}
		console.Say("Trying the agent %s in the sandbox...", name)
		entry.Sandbox = new(true)
		if err := s.tryAgent(ctx, name, entry); err != nil {
			s.note("The agent %s stays outside the sandbox, where it did not work: %s.", name, trialError(err))
			continue
		}
		s.edits = append(s.edits, config.Edit{Path: []string{"agents", name, "sandbox"}, Value: true})
		s.note("The agent %s now runs in the sandbox, which hides your home from it; agents.%[1]s.sandbox: false undoes that.", name)
	}
}

func (s modelStep) tryAgent(ctx context.Context, name string, entry agent.Config) error {
	agents := map[string]agent.Config{}
	maps.Copy(agents, s.Config.Agents) // so that the others' keys are withheld, as they will be
	agents[name] = entry
	local, err := agent.NewLocal(s.LocalOptions(agents, name))
	if err != nil {
		return err
	}
	defer local.Close()
	probe, err := s.StartProbe(ctx, local)
	if err != nil {
		return err
	}
	trial, err := probe.Try(ctx, name)
	if err == nil && !trial.ReachedTools {
		return errors.New("it never connected to amux's tools")
	}
	return err
}
