package mcp

import (
	"context"

	sdk "github.com/mark3labs/mcp-go/mcp"

	"amux/gitops/refusal"
	"amux/runtime/eval"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
)

const untilDone = "If status is running, call task_wait with task_id; never start it again."

var runTool = withParameters(sdk.NewTool("task_run",
	sdk.WithDescription("Give one prompt to an expert in a fresh process, which sees nothing of this conversation. "+
		"An owner's turn may run any expert, and any other turn only this expert's delegates. "+
		"The child builtin/expert-author can change an existing expert, even a confidential one that you cannot read: "+
		"name that in target_ref, and put the owner's request in prompt. You then get an outcome and no output. "+untilDone),
	sdk.WithString("profile_ref", sdk.Required(), sdk.Description("The expert to run, as in local/reviewer, or a candidate_ref.")),
	sdk.WithString("prompt", sdk.Required(), sdk.Description("The whole task, with the path of each attachment that it needs.")),
	sdk.WithString("target_ref", sdk.Description("Only with builtin/expert-author: the local expert to change.")),
	sdk.WithString("result", sdk.Enum("final", "transcript"), sdk.Description("transcript also names each tool that it used.")),
))

var compareTool = withParameters(sdk.NewTool("task_compare",
	sdk.WithDescription("Run a candidate and the version that it would replace on the same cases, apply the checks, "+
		"and have a blind judge compare the rest. "+
		"amux posts the report to the owner itself. This ends the candidate, and publishes nothing. "+untilDone),
	sdk.WithString("candidate_ref", sdk.Required(), sdk.Description("From a preview with prepare_evaluation.")),
	sdk.WithString("goal", sdk.Required(),
		sdk.Description("What a better answer does. The judge reads it, so do not say what was changed.")),
	sdk.WithArray("cases", sdk.Required(), sdk.MinItems(1), sdk.MaxItems(3), sdk.Items(object(
		sdk.WithString("prompt", sdk.Required(), sdk.Description("What a real user would send, complete in itself.")),
		sdk.WithArray("must_contain", sdk.WithStringItems()),
		sdk.WithArray("must_not_contain", sdk.WithStringItems()),
		sdk.WithString("pattern", sdk.Description("An RE2 regular expression that a good answer matches.")),
		sdk.WithBoolean("json", sdk.Description("A good answer is valid JSON and nothing else.")),
	))),
	sdk.WithNumber("repeats",
		sdk.Description("Runs of each version on each case, up to 10. The default is 2, and a plan allows 1.")),
))

var waitTool = sdk.NewTool("task_wait",
	sdk.WithDescription("Wait for a Task or a comparison, and get its result. "+untilDone),
	sdk.WithReadOnlyHintAnnotation(true), sdk.WithOpenWorldHintAnnotation(false), sdk.WithDestructiveHintAnnotation(false),
	sdk.WithString("task_id", sdk.Required()),
)

// withParameters adds the arguments of task.Parameters.
func withParameters(tool sdk.Tool) sdk.Tool {
	for _, add := range []sdk.ToolOption{
		sdk.WithString("model", sdk.Description("The default is the first that the expert may use.")),
		sdk.WithString("permission", sdk.Enum("read-only", "workspace", "full"),
			sdk.Description("The default is the expert's own, and it cannot be more.")),
		sdk.WithString("isolation", sdk.Enum("fresh", "worktree"),
			sdk.Description("fresh, the default, is an empty folder. worktree is a throw-away copy of this Session's workspace.")),
		sdk.WithNumber("timeout_s", sdk.Description("Seconds for each run. The default is 600.")),
		sdk.WithString("worker", sdk.Description("A worker's name, or any. The default is this chat's.")),
		sdk.WithDestructiveHintAnnotation(false),
	} {
		add(&tool)
	}
	return tool
}

// object is the schema of an argument that has these fields.
func object(fields ...sdk.ToolOption) sdk.ToolInputSchema {
	return sdk.NewTool("", fields...).InputSchema
}

type runInput struct {
	task.Parameters
	Expert skills.Ref `json:"profile_ref"`
	Prompt string     `json:"prompt"`
	Target skills.Ref `json:"target_ref"`
	Result string     `json:"result"`
}

func (r Runtime) run(ctx context.Context, caller turn.Caller, in runInput) (taskOutput, error) {
	if err := require(runTool.Name, argument{"profile_ref", in.Expert.IsZero()}, argument{"prompt", in.Prompt == ""}); err != nil {
		return taskOutput{}, err
	}
	if in.Result != "" && in.Result != "final" && in.Result != "transcript" {
		return taskOutput{}, refusal.New(refusal.InvalidRequest, "Set result to final or transcript, or leave it out.")
	}
	request := task.Request{Parameters: in.Parameters, Expert: in.Expert, Prompt: in.Prompt,
		Target: in.Target, Transcript: in.Result == "transcript"}
	return fitted(r.Tasks.Run(ctx, caller, request))
}

func (r Runtime) compare(ctx context.Context, caller turn.Caller, in eval.CompareRequest) (taskOutput, error) {
	if err := require(compareTool.Name, argument{"candidate_ref", in.Candidate.IsZero()},
		argument{"goal", in.Goal == ""}, argument{"cases", in.Cases == nil}); err != nil {
		return taskOutput{}, err
	}
	return fitted(r.Evaluator.Compare(ctx, caller, in))
}

type waitInput struct {
	ID turn.TaskID `json:"task_id"`
}

func (r Runtime) wait(ctx context.Context, caller turn.Caller, in waitInput) (taskOutput, error) {
	if err := require(waitTool.Name, argument{"task_id", in.ID == ""}); err != nil {
		return taskOutput{}, err
	}
	return fitted(r.Tasks.Wait(ctx, caller, in.ID))
}

type taskOutput struct {
	Truncated bool `json:"output_truncated,omitempty"`
	task.Result
}

// fitted cuts an output that is too long for a result, and says so.
func fitted(result task.Result, err error) (taskOutput, error) {
	out := taskOutput{Result: result}
	out.Reason = prefix(result.Reason, maxResult/20)
	if result.Output != nil {
		out.Truncated, out.Output = true, new("")
		out.Output = new(prefix(*result.Output, maxResult-len(encode(out))))
		out.Truncated = len(*out.Output) < len(*result.Output)
	}
	return out, err
}
