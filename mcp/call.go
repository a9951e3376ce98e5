package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/approval"
	"amux/runtime/experts"
	"amux/runtime/turn"
)

// handle adapts a typed tool. The caller is admitted before its arguments are read.
func handle[In, Out any](
	log zerolog.Logger, admit func(turn.Caller) error, tool func(context.Context, turn.Caller, In) (Out, error),
) server.ToolHandlerFunc {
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

// A lastWord is a result that may leave the model nothing to do but reply, in words that it has already given.
type lastWord interface{ reply() string }

// result carries the same JSON twice, because agents differ in which half they show the model.
func result(value any, isError bool) *sdk.CallToolResult {
	encoded := encode(value)
	out := sdk.NewToolResultStructured(json.RawMessage(encoded), string(encoded))
	out.IsError = isError
	if last, ok := value.(lastWord); ok && last.reply() != "" {
		out.Meta = sdk.NewMetaFromMap(map[string]any{agent.ReplyKey: last.reply()})
	}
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
		return refusal.New(refusal.InvalidRequest,
			"The argument %q cannot be a JSON %s. See the tool's schema.", mistyped.Field, mistyped.Value)
	} else if err != nil {
		return refusal.New(refusal.InvalidRequest, "Invalid arguments: %s.", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// An argument is one that a call must have.
type argument struct {
	name    string
	missing bool
}

// require names every argument that is missing.
func require(what string, arguments ...argument) error {
	var names []string
	for _, a := range arguments {
		if a.missing {
			names = append(names, a.name)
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

// maxResult is the most bytes of JSON in a result. Agents cut longer ones, or
// replace them with a pointer to a file.
const maxResult = 40_000

// encode is for the types of this package, which always have a JSON form.
func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// prefix returns as much of text as fits in room bytes of JSON, in whole characters.
func prefix(text string, room int) string {
	cut := func(n int) string {
		for n > 0 && n < len(text) && !utf8.RuneStart(text[n]) {
			n--
		}
		return text[:n]
	}
	longest := min(len(text), max(room, 0))
	if len(encode(cut(longest))) <= room {
		return cut(longest)
	}
	return cut(sort.Search(longest, func(n int) bool { return len(encode(cut(n+1))) > room }))
}

// wholeLines returns as many whole lines of text as fit in room bytes of JSON, or else part of the first.
func wholeLines(text string, room int) string {
	part := prefix(text, room)
	if end := strings.LastIndexByte(part, '\n'); len(part) < len(text) && end >= 0 {
		return part[:end+1]
	}
	return part
}

// leading returns as many items as fit in room bytes of JSON. It is never nil.
func leading[T any](items []T, room int) []T {
	kept := []T{}
	for _, item := range items {
		room -= len(encode(item)) + 1
		if room < 0 {
			break
		}
		kept = append(kept, item)
	}
	return kept
}

type failure struct {
	Error *refusal.Error `json:"error"`
}

// bounded makes a refusal fit, and says what it left out.
func bounded(refused *refusal.Error) failure {
	short := *refused
	short.Message = prefix(refused.Message, maxResult/4)
	const room = maxResult * 2 / 3 // for each list, since a refusal has only one of them
	short.Findings, short.Reasons = leading(refused.Findings, room), leading(refused.Reasons, room)
	if more := len(refused.Findings) - len(short.Findings) + len(refused.Reasons) - len(short.Reasons); more > 0 {
		short.Message += fmt.Sprintf(" %d more findings did not fit; mend these and try again to see them.", more)
	}
	return failure{&short}
}
