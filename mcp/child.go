package mcp

import (
	"context"

	sdk "github.com/mark3labs/mcp-go/mcp"

	"amux/gitops"
	"amux/runtime/experts"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
)

var handleArgument = sdk.WithString("handle", sdk.Required(), sdk.Description("The token on the last line of your task."))

var sourceTool = sdk.NewTool("read_expert_source",
	sdk.WithDescription("Read the expert that you are to change: its files, revision, labels and provenance. "+
		"The Profile and each SKILL.md come with their content, and other files by name."),
	sdk.WithReadOnlyHintAnnotation(true), sdk.WithOpenWorldHintAnnotation(false), sdk.WithDestructiveHintAnnotation(false),
	handleArgument, pathsArgument, cursorArgument,
)

var reviseTool = sdk.NewTool("revise_expert",
	sdk.WithDescription("Submit your change to the expert. amux applies it with git, checks it, and shows the owner the diff."),
	sdk.WithOpenWorldHintAnnotation(false), sdk.WithDestructiveHintAnnotation(false),
	handleArgument,
	sdk.WithString("patch", sdk.Required(),
		sdk.Description("A unified diff of text files against what you read, holding the whole change.")),
	sdk.WithString("expected_revision", sdk.Description("The revision that read_expert_source returned.")),
)

func (r Runtime) isChild(caller turn.Caller) error {
	_, err := r.Tasks.Assignment(caller)
	return err
}

type sourceInput struct {
	Handle string   `json:"handle"`
	Paths  []string `json:"paths"`
	Cursor string   `json:"cursor"`
}

type sourceOutput struct {
	Revision gitops.Revision `json:"revision"`
	Labels   skills.Labels   `json:"labels"`
	page
}

func (r Runtime) readSource(ctx context.Context, caller turn.Caller, in sourceInput) (sourceOutput, error) {
	assignment, err := r.Tasks.Assignment(caller)
	if err != nil {
		return sourceOutput{}, err
	}
	at, err := parseCursor(in.Cursor, experts.Selection{Paths: in.Paths})
	if err != nil {
		return sourceOutput{}, err
	}
	reading, err := assignment.Read(ctx, in.Handle, in.Paths, at.revisions)
	if err != nil {
		return sourceOutput{}, err
	}
	p, err := newPage(reading, at, "") // a child's prompt says how to write a patch
	return sourceOutput{reading.At.Local, append(skills.Labels{}, reading.Labels...), p}, err
}

type reviseInput struct {
	Handle   string `json:"handle"`
	Patch    string `json:"patch"`
	Expected string `json:"expected_revision"`
}

func (r Runtime) revise(ctx context.Context, caller turn.Caller, in reviseInput) (task.Outcome, error) {
	assignment, err := r.Tasks.Assignment(caller)
	if err != nil {
		return task.Outcome{}, err
	}
	if err := require(reviseTool.Name, argument{"handle", in.Handle == ""}, argument{"patch", in.Patch == ""}); err != nil {
		return task.Outcome{}, err
	}
	var expected gitops.Revision
	if in.Expected != "" {
		if expected, err = parseRevision(in.Expected, "expected_revision", sourceTool); err != nil {
			return task.Outcome{}, err
		}
	}
	// A publish must not outlive the child either.
	ctx, cancel := caller.Within(ctx)
	defer cancel()
	return assignment.Revise(ctx, in.Handle, in.Patch, expected)
}
