package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"amux/runtime/agent"
)

// tryModel holds a short conversation the way that a chat would: through the built-in agent, with amux's tools.
func (s *setup) tryModel(ctx context.Context, entry agent.Config, offered []string) error {
	if s.noCheck {
		return nil
	}
	local, err := agent.NewLocal(s.localOptions(map[string]agent.Config{modelAgent: entry}, modelAgent))
	if err != nil {
		return err
	}
	defer local.Close()
	probe, err := s.startProbe(ctx, local)
	if err != nil {
		return err
	}
	model := entry.Models[0]
	say("Trying %s...", model)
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
		say("It called a tool, and answered twice.")
	default:
		say("Warning: %s.", errNoToolCall)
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
