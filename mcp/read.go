package mcp

import (
	"cmp"
	"context"

	sdk "github.com/mark3labs/mcp-go/mcp"

	"amux/runtime/approval"
	"amux/runtime/experts"
	"amux/skills"
)

var readTool = sdk.NewTool("local_expert_read",
	sdk.WithDescription("Read the team's experts, in an owner's turn. With no arguments, lists the experts and the Skills. "+
		"With target_ref (and operation, by default update), returns base_revision and the files that a patch will apply to: "+
		"the content of pack.yaml, the Profile and each SKILL.md, and the names of the rest. "+
		"With source_ref alone, returns a builtin expert."),
	sdk.WithReadOnlyHintAnnotation(true), sdk.WithOpenWorldHintAnnotation(false), sdk.WithDestructiveHintAnnotation(false),
	operationArgument, targetArgument, alsoArgument, sourceArgument, pathsArgument, cursorArgument,
	sdk.WithString("query", sdk.Description("Return the lines that hold this text, in any case. Not a pattern.")),
	sdk.WithString("revision", sdk.Description("Read an earlier one: an id, or a number from /history, as a string.")),
)

var (
	pathsArgument = sdk.WithArray("paths", sdk.WithStringItems(),
		sdk.Description("Return only these files, with their content. They may be in any Skill."))
	cursorArgument = sdk.WithString("cursor", sdk.Description("The last page's next_cursor. Keep the other arguments the same."))
)

type readInput struct {
	Operation experts.Action `json:"operation"`
	Target    skills.Ref     `json:"target_ref"`
	Also      []skills.Ref   `json:"also_refs"`
	Source    skills.Ref     `json:"source_ref"`
	Paths     []string       `json:"paths"`
	Query     string         `json:"query"`
	Revision  string         `json:"revision"`
	Cursor    string         `json:"cursor"`
}

func (r Runtime) read(ctx context.Context, call *approval.Call, in readInput) (page, error) {
	starts := in.Operation == experts.Create || in.Operation == experts.Fork
	err := require(string(in.Operation),
		argument{"target_ref", starts && in.Target.IsZero()},
		argument{"source_ref", in.Operation == experts.Fork && in.Source.IsZero()})
	if err != nil {
		return page{}, err
	}
	selection := experts.Selection{
		Action: cmp.Or(in.Operation, experts.Update), Target: in.Target, Source: in.Source,
		Paths: in.Paths, Query: in.Query, Revision: in.Revision,
	}
	if selection.Also, err = experts.NewAlso(selection.Action, in.Target, in.Also); err != nil {
		return page{}, err
	}
	at, err := parseCursor(in.Cursor, selection)
	if err != nil {
		return page{}, err
	}
	selection.At = at.revisions
	reading, err := r.Catalog.Read(ctx, call.Caller(), call.Agent(), selection)
	if err != nil {
		return page{}, err
	}
	var guide string
	if call.FirstRead() {
		guide = patchGuide
	}
	return newPage(reading, at, guide)
}
