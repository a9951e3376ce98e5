package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"amux/runtime/agent"
	"amux/runtime/agent/model"
)

// maxMenuModels keeps the menu on one screen: a gateway offers hundreds of models.
const maxMenuModels = 20

// offeredModels returns none if the endpoint has no list or does not answer.
// That is no failure yet: if something is wrong, the trial says what.
func (s *setup) offeredModels(ctx context.Context, entry agent.Config) []string {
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
func (s *setup) chooseModel(ctx context.Context, offered []string, suggested string) (model string, err error) {
	if len(offered) == 1 && !offers(offered, suggested) {
		suggested = offered[0]
	}
	if len(offered) == 0 {
		return model, s.ask.fill(ctx, &model, "Model", suggested, "--model")
	}
	if !s.ask.interactive() {
		say("The endpoint offers: %s.", listModels(offered))
		if suggested == "" {
			return "", missingFlag("--model")
		}
		return suggested, nil // even if it is not listed, as some endpoints leave out their aliases
	}
	if !offers(offered, suggested) {
		suggested = ""
	}
	menu := offered[:min(len(offered), maxMenuModels)]
	showMenu("The endpoint offers:", menu)
	question := "Model, by number or name"
	if more := len(offered) - len(menu); more > 0 {
		question = fmt.Sprintf("Model, by number or name (%d more are not shown)", more)
	}
	err = s.ask.fill(ctx, &model, question, suggested, "--model")
	if n, _ := strconv.Atoi(model); n >= 1 && n <= len(menu) {
		model = menu[n-1]
	}
	return model, err
}
