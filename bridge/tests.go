package bridge

import "context"

func runTest(ctx context.Context, c *call) error {
	if c.arguments[0] == "" {
		return c.router.runtime.Tester.TestShown(ctx, c.turn.Caller())
	}
	ref, err := c.ref()
	if err != nil {
		return err
	}
	return c.router.runtime.Tester.TestPublished(ctx, c.turn.Caller(), ref)
}

func runTry(ctx context.Context, c *call) error {
	return c.router.runtime.Tester.Try(ctx, c.turn.Caller(), c.arguments[0])
}

func runCase(ctx context.Context, c *call) error {
	said, err := c.turn.Exchanges(ctx)
	if err != nil {
		return err
	}
	return c.router.runtime.Tester.SaveCase(ctx, c.turn.Caller(), said, c.arguments[0])
}

func runEvaluate(ctx context.Context, c *call) error { return c.turn.AnswerOwner(ctx) }
