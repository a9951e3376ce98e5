package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/experts"
	"amux/runtime/turn"
)

// handle adapts a typed tool. The caller is admitted before its arguments are read.
func handle[In, Out any](log zerolog.Logger, admit func(turn.Caller) error, tool func(context.Context, turn.Caller, In) (Out, error)) server.ToolHandlerFunc {
	call := func(ctx context.Context, request sdk.CallToolRequest) (out Out, err error) {
		caller := callerOf(ctx)
		if err := admit(caller); err != nil {
			return out, err
		}
		var in In
		if err := decode(request.Params.RawArguments, &in); err != nil {
			return out, err
		}
		return tool(ctx, caller, in)
	}
	return func(ctx context.Context, request sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		out, err := call(ctx, request)
		if err != nil {
			experts.LogRefusal(log, callerOf(ctx), request.Params.Name, err)
			return result(bounded(refusal.From(err)), true), nil
		}
		return result(out, false), nil
	}
}

// result carries the same JSON twice, because agents differ in which half they show the model.
func result(value any, isError bool) *sdk.CallToolResult {
	encoded := encode(value)
	out := sdk.NewToolResultStructured(json.RawMessage(encoded), string(encoded))
	out.IsError = isError
	return out
}

func decode(arguments json.RawMessage, into any) error {
	if len(arguments) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return refusal.New(refusal.InvalidRequest, "The argument %q cannot be a JSON %s. See the tool's schema.", mistyped.Field, mistyped.Value)
	} else if err != nil {
		return refusal.New(refusal.InvalidRequest, "Invalid arguments: %s.", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// A need is an argument that a call must have.
type need struct {
	name    string
	missing bool
}

// require names every argument that is missing.
func require(what string, needs ...need) error {
	var names []string
	for _, n := range needs {
		if n.missing {
			names = append(names, n.name)
		}
	}
	if names == nil {
		return nil
	}
	return refusal.New(refusal.InvalidRequest, "%s also needs: %s. Call again with them.", what, strings.Join(names, ", "))
}

// granted adapts a tool that uses the owner's grant. The tool is cancelled when the grant ends.
func granted[In, Out any](
	sessions *approval.Sessions, tool func(context.Context, *approval.Call, In) (Out, error),
) func(context.Context, turn.Caller, In) (Out, error) {
	return func(ctx context.Context, caller turn.Caller, in In) (Out, error) {
		return approval.WithGrant(ctx, sessions, caller, func(ctx context.Context, call *approval.Call) (Out, error) {
			return tool(ctx, call, in)
		})
	}
}
