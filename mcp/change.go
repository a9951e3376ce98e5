package mcp

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/skills"
)

// Schemas are flat, because agents drop or choke on a top-level oneOf. The
// handlers enforce what each mode needs.
var changeTool = sdk.NewTool("local_expert_change",
	sdk.WithDescription("Preview or publish a change to a local expert, in an owner's turn. "+
		"preview applies a patch with git, changes nothing, and returns the real diff and a receipt; "+
		"end your turn then, and amux shows the owner the diff. "+
		"publish commits that preview: call it only if the owner's latest message, sent after the preview, confirms it. "+
		"Both need operation, target_ref and base_revision."),
	sdk.WithOpenWorldHintAnnotation(false), sdk.WithDestructiveHintAnnotation(false),
	sdk.WithString("mode", sdk.Required(), sdk.Enum("preview", "publish", "cleanup"),
		sdk.Description("cleanup ends the evaluation candidate of preview_receipt, and needs nothing else.")),
	operationArgument, targetArgument, alsoArgument, sourceArgument,
	sdk.WithString("base_revision", sdk.Description("As local_expert_read returned it.")),
	sdk.WithString("patch", sdk.Description("A unified diff of text files against base_revision, holding the whole change. "+
		"It may touch pack.yaml, profiles/<target>/ and skills/. It may be empty for create and fork. "+
		"Leave it out when you give preview_receipt.")),
	sdk.WithString("amends", sdk.Description("To refine an unpublished preview: its receipt. "+
		"patch is then against that preview's files, and holds only what should differ.")),
	sdk.WithString("reason", sdk.Description("With preview: why, in one line, for the owner and the history.")),
	sdk.WithString("reply", sdk.Description("With preview: tell the owner in a sentence what changes. "+
		"Leave out the diff and how to confirm. A successful preview may end your turn with this; if it does not, say it yourself.")),
	sdk.WithString("preview_receipt", sdk.Description("As preview returned it. Needed for publish and cleanup.")),
	sdk.WithBoolean("prepare_evaluation", sdk.Description("With preview: also return a candidate_ref for task_compare. "+
		"Only if the owner has asked to evaluate, test, verify or compare this change; load amux-skill first.")),
	sdk.WithObject("test_plan", sdk.Description(
		"With prepare_evaluation, if either version or a case may have effects. The owner must confirm it first."),
		sdk.Properties(object(
			sdk.WithArray("cases", sdk.WithStringItems(), sdk.Description("The 1 to 3 prompts that would be run.")),
			sdk.WithString("impact", sdk.Description("What the runs could touch, and whether that can be undone.")),
		).Properties)),
)

var (
	operationArgument = sdk.WithString("operation", sdk.Enum("create", "fork", "update"),
		sdk.Description("create starts from the template, fork from source_ref, update from the expert as it is."))
	targetArgument = sdk.WithString("target_ref", sdk.Description("The local expert, as in local/reviewer."))
	alsoArgument   = sdk.WithArray("also_refs", sdk.WithStringItems(), sdk.Description("With update: up to 19 more experts to change."))
	sourceArgument = sdk.WithString("source_ref", sdk.Description("The expert that fork copies, as in builtin/reviewer."))
)

type changeInput struct {
	Mode      string            `json:"mode"`
	Operation experts.Action    `json:"operation"`
	Target    skills.Ref        `json:"target_ref"`
	Also      []skills.Ref      `json:"also_refs"`
	Source    skills.Ref        `json:"source_ref"`
	Base      string            `json:"base_revision"`
	Patch     string            `json:"patch"`
	Amends    string            `json:"amends"`
	Reason    string            `json:"reason"`
	Reply     string            `json:"reply"`
	Receipt   string            `json:"preview_receipt"`
	Prepare   bool              `json:"prepare_evaluation"`
	Plan      approval.TestPlan `json:"test_plan"`
}

// request returns the patch of a preview or a publish. more is the argument that only this mode requires.
func (in changeInput) request(more argument) (change.Patch, error) {
	err := require(in.Mode,
		argument{"operation", in.Operation == ""}, argument{"target_ref", in.Target.IsZero()},
		argument{"source_ref", in.Operation == experts.Fork && in.Source.IsZero()}, argument{"base_revision", in.Base == ""}, more)
	if err != nil {
		return change.Patch{}, err
	}
	also, err := experts.NewAlso(in.Operation, in.Target, in.Also)
	if err != nil {
		return change.Patch{}, err
	}
	base, err := parseRevision(in.Base, "base_revision", readTool)
	return change.Patch{
		Action: in.Operation, Target: in.Target, Also: also, Source: in.Source,
		Base: base, Patch: in.Patch, Amends: in.Amends, Reason: in.Reason,
	}, err
}

func parseRevision(text, argument string, from sdk.Tool) (gitops.Revision, error) {
	revision, err := gitops.ParseRevision(text)
	if err != nil {
		return "", refusal.New(refusal.InvalidRequest, "%s. Copy %s from %s.", err, argument, from.Name)
	}
	return revision, nil
}

func (r Runtime) change(ctx context.Context, call *approval.Call, in changeInput) (any, error) {
	switch in.Mode {
	case "preview":
		return r.preview(ctx, call, in)
	case "publish":
		return publish(ctx, call, in)
	case "cleanup":
		return cleanup(call, in)
	}
	return nil, refusal.New(refusal.InvalidRequest, "Set mode to preview, publish or cleanup.")
}

// notingRefusedPreviews tells the runtime of every preview that fails, even for its arguments alone.
func (r Runtime) notingRefusedPreviews(next server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, request sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		out, err := next(ctx, request)
		if caller := callerOf(ctx); err == nil && out.IsError && caller.Task() == "" {
			var in struct {
				Mode string `json:"mode"`
			}
			_ = json.Unmarshal(request.Params.RawArguments, &in) // a call with no mode was meant to change something too
			if in.Mode != "publish" && in.Mode != "cleanup" {
				r.Approvals.NoteRefusedPreview(caller)
			}
		}
		return out, err
	}
}

// previewOutput has the receipt first, where an agent that cuts results keeps it.
type previewOutput struct {
	Receipt       string           `json:"preview_receipt"`
	Candidate     skills.Ref       `json:"candidate_ref,omitzero"`
	Tree          gitops.TreeID    `json:"tree"`
	Expires       string           `json:"expires_at"`
	Warnings      []skills.Warning `json:"warnings"`
	DiffTruncated bool             `json:"diff_truncated"`
	Diff          string           `json:"diff"`
	Since         string           `json:"since,omitempty"`

	words string // the preview's reply, unless there is a candidate to compare first
}

func (p previewOutput) reply() string { return p.words }

func (r Runtime) preview(ctx context.Context, call *approval.Call, in changeInput) (previewOutput, error) {
	mayBeEmpty := in.Operation == experts.Create || in.Operation == experts.Fork
	request, err := in.request(argument{"patch", in.Patch == "" && (in.Amends != "" || in.Receipt == "" && !mayBeEmpty)})
	if err != nil {
		return previewOutput{}, err
	}
	var preview approval.Previewed
	if in.Prepare || !in.Plan.IsZero() {
		preview, err = r.Evaluator.Prepare(ctx, call, request, in.Receipt, in.Plan)
	} else {
		preview, err = call.PreviewRequest(ctx, request, in.Receipt)
	}
	if err != nil {
		return previewOutput{}, err
	}
	out := previewOutput{
		Receipt: preview.Receipt, Candidate: preview.Candidate, Tree: preview.Tree,
		Expires:  preview.Expires.UTC().Format(time.RFC3339),
		Warnings: leading(preview.Warnings, maxResult/2),
	}
	if preview.Candidate.IsZero() {
		out.words = strings.TrimSpace(in.Reply)
	}
	// The author of an amendment has seen the rest, so it gets only what differs.
	if in.Amends != "" && len(encode(preview.SinceShown)) < maxResult/4 {
		out.Since = preview.SinceShown
	}
	if out.Since == "" {
		out.Diff = wholeLines(preview.Diff, maxResult-len(encode(out)))
	}
	out.DiffTruncated = len(out.Diff) < len(preview.Diff)
	return out, nil
}

type publishOutput struct {
	Revision gitops.Revision `json:"revision"`
}

func publish(ctx context.Context, call *approval.Call, in changeInput) (publishOutput, error) {
	request, err := in.request(argument{"preview_receipt", in.Receipt == ""})
	if err != nil {
		return publishOutput{}, err
	}
	revision, err := call.Publish(ctx, request, in.Receipt)
	return publishOutput{revision}, err
}

type cleanupOutput struct {
	Removed bool `json:"removed"`
}

func cleanup(call *approval.Call, in changeInput) (cleanupOutput, error) {
	if err := require(in.Mode, argument{"preview_receipt", in.Receipt == ""}); err != nil {
		return cleanupOutput{}, err
	}
	removed, err := call.EndCandidate(in.Receipt)
	return cleanupOutput{removed}, err
}
