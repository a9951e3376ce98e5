package builtin

import (
	"context"
	"slices"

	"amux/runtime/agent/model"
)

// A service that refuses one tool's definition refuses every request that carries it. So a request
// is repeated without the MCP servers' tools that it blames, and if that helps, they stay out.

// blamed returns the MCP servers' tools that err may be about: all of them, if it does not say which.
func blamed(err error, sent []tool) []tool {
	names, ok := model.BlamedTools(err, definitions(sent))
	return slices.DeleteFunc(slices.Clone(sent), func(t tool) bool {
		return !ok || t.server == "" || len(names) > 0 && !slices.Contains(names, t.Name)
	})
}

func without(tools, unwanted []tool) []tool {
	names := namesOf(unwanted)
	return slices.DeleteFunc(slices.Clone(tools), func(t tool) bool { return slices.Contains(names, t.Name) })
}

// keepOut leaves refused out of every later request, and tells amux. taken are the tools that remain.
func (s *session) keepOut(ctx context.Context, refused, taken []tool) {
	s.refused = append(s.refused, refused...)
	for len(refused) > 0 {
		server := refused[0].server
		elsewhere := func(t tool) bool { return t.server != server }
		its := slices.DeleteFunc(slices.Clone(refused), elsewhere)
		remaining := len(slices.DeleteFunc(slices.Clone(taken), elsewhere))
		s.notify(ctx, report(RefusedKey, RefusedTools{Server: server, Names: namesOf(its), Remaining: remaining}))
		refused = without(refused, its)
	}
}
