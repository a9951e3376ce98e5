package mcp

import (
	"context"
	"maps"
	"slices"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"amux/runtime/agent"
	"amux/runtime/turn"
	"amux/skills"
)

// offer lists only the tools that are of use to the calling process. It guards
// nothing: each handler refuses for itself, and says why.
func (e endpoint) offer(ctx context.Context, _ any, request *sdk.ListToolsRequest, listed *sdk.ListToolsResult) {
	caller := callerOf(ctx)
	useful := e.useful(caller, caller.Live() == nil && request.Header.Get(agent.EachTurnHeader) != "")
	if caller.Agent != nil && caller.Agent.Scripts > skills.NoScripts {
		useful = append(useful, scriptTool.Name)
	}
	if caller.Agent != nil && caller.Agent.SendsFiles {
		useful = append(useful, fileTool.Name)
	}
	if session, ok := server.ClientSessionFromContext(ctx).(requestSession); ok {
		useful = slices.AppendSeq(useful, maps.Keys(session.tools))
	}
	listed.Tools = slices.DeleteFunc(slices.Clone(listed.Tools), func(tool sdk.Tool) bool {
		return !slices.Contains(useful, tool.Name)
	})
}

// useful names the tools for editing and delegating. An agent that lists them only
// once gets all that any of its turns may need, and not just those for this turn.
func (e endpoint) useful(caller turn.Caller, forThisTurn bool) []string {
	delegating := []string{runTool.Name, waitTool.Name}
	switch {
	case caller.Task() == "" && (!forThisTurn || caller.IsOwner()):
		owners := slices.Concat(delegating, []string{readTool.Name, changeTool.Name})
		if !forThisTurn || e.evaluates(caller) {
			owners = append(owners, compareTool.Name)
		}
		return owners
	case caller.Agent.Author:
		return []string{sourceTool.Name, reviseTool.Name}
	case len(caller.Agent.Delegates) > 0:
		return delegating
	}
	return nil
}
