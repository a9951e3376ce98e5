package bridge

import (
	"context"
	"regexp"
	"strings"

	"amux/runtime/approval"
	"amux/runtime/eval"
)

func testCommands() commandGroup {
	return commandGroup{wording{"Test an expert", "测试专家"}, []command{
		{
			name: "/test", arguments: []string{"[REF]", "[--only TEXT]"}, needsExpert: true, run: runTest,
			help: wording{
				"run the saved tests on the preview against the old version, or on an expert; --only picks cases",
				"用已保存的测试对比预览与旧版本，或测试某位专家；--only 只运行部分用例",
			},
		},
		{
			name: "/try", arguments: []string{"MESSAGE"}, run: runTry,
			help: wording{"put one message to the preview's version", "向预览中的版本发一条消息"},
		},
		{
			name: "/case", arguments: []string{"TEXT"}, run: runCase,
			help: wording{
				"preview saving the last question as a test; TEXT says what a good answer does",
				"预览将上一个问题存为测试用例，TEXT 写明好的回答应做到什么",
			},
		},
		{
			name: "/evaluate", run: runEvaluate, means: wording{"Evaluate the change.", "评估一下改动"},
			help: wording{"ask the agent to compare the preview with the old version", "请 Agent 对比预览与旧版本"},
		},
	}}
}

// onlyFlag also takes the dash that a phone makes of two hyphens.
var onlyFlag = regexp.MustCompile(`^(?:(\S+) )?(?:--|—)only[\s=](.*)$`)

func runTest(ctx context.Context, c *call) error {
	var only string
	if match := onlyFlag.FindStringSubmatch(c.arguments[0] + " " + c.arguments[1]); match != nil {
		if c.arguments[0], only = match[1], strings.Trim(match[2], " \"“”"); only == "" {
			return c.usageError()
		}
	} else if c.arguments[1] != "" {
		return c.usageError()
	}
	if c.arguments[0] == "" {
		return c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) error {
			return c.router.runtime.Evaluator.TestShown(ctx, owner, only)
		})
	}
	ref, err := c.ref(ctx)
	if err != nil {
		return err
	}
	return c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) error {
		return c.router.runtime.Evaluator.Test(ctx, owner, eval.TestOptions{Expert: ref, Only: only})
	})
}

func runTry(ctx context.Context, c *call) error {
	return c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) error {
		return c.router.runtime.Evaluator.Try(ctx, owner, c.arguments[0])
	})
}

func runCase(ctx context.Context, c *call) error {
	said, err := c.turn.Exchanges(ctx)
	if err != nil {
		return err
	}
	return c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) error {
		write, err := eval.AddCase(owner.Caller().Expert, said, c.arguments[0])
		if err != nil {
			return err
		}
		return owner.Preview(ctx, write)
	})
}

func runEvaluate(ctx context.Context, c *call) error { return c.turn.AnswerOwner(ctx) }
