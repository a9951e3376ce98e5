package mcp

import (
	"context"
	"fmt"
	"sort"
	"strings"

	sdk "github.com/mark3labs/mcp-go/mcp"

	"amux/runtime/sandbox"
	"amux/runtime/tools"
	"amux/runtime/turn"
)

var scriptTool = sdk.NewTool("skill_run",
	sdk.WithDescription("Run a script of one of your Skills, whenever a Skill says to run one. "+
		"amux picks the interpreter, gives the script its keys, "+
		"and runs it in the workspace, in a sandbox. There is no shell, so there are no pipes, globs or variables."),
	sdk.WithString("skill", sdk.Required(), sdk.Description("The Skill's name.")),
	sdk.WithString("script", sdk.Description("The file, relative to the Skill, such as scripts/report.py.")),
	sdk.WithString("module", sdk.Description("Instead, for python -m: scripts.report.")),
	sdk.WithArray("args", sdk.WithStringItems(), sdk.Description(
		"One item for each argument. Paths are relative to the workspace; {baseDir} stands for the Skill's folder.")),
	sdk.WithString("stdin"),
	sdk.WithNumber("timeout_s",
		sdk.Description(fmt.Sprintf("The default is %d, and the most is %d.", sandbox.DefaultTimeout, sandbox.MaxTimeout))),
)

func (r Runtime) runScript(ctx context.Context, caller turn.Caller, request tools.Script) (tools.ScriptResult, error) {
	if err := require(scriptTool.Name, argument{"skill", request.Skill == ""},
		argument{"script", request.Script == "" && request.Module == ""}); err != nil {
		return tools.ScriptResult{}, err
	}
	result, err := r.Starter.RunScript(ctx, caller, request)
	return boundedOutput(result), err
}

// boundedOutput makes a result fit, by leaving out the middle of its longer stream, or of both.
func boundedOutput(whole tools.ScriptResult) tools.ScriptResult {
	if len(encode(whole)) <= maxResult {
		return whole
	}
	keeping := func(n int) tools.ScriptResult {
		short := whole
		short.Stdout, short.Stderr, short.Truncated = ends(whole.Stdout, n), ends(whole.Stderr, n), true
		return short
	}
	return keeping(sort.Search(maxResult/2, func(n int) bool { return len(encode(keeping(n+1))) > maxResult }))
}

// ends returns the whole characters in the first and the last n bytes of text.
func ends(text string, n int) string {
	if len(text) <= 2*n+len(sandbox.Omission) {
		return text
	}
	return strings.ToValidUTF8(text[:n]+sandbox.Omission+text[len(text)-n:], "")
}
