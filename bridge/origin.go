package bridge

import (
	"context"

	"amux/runtime/turn"
)

func (c *call) follow(ctx context.Context) error {
	ref, err := c.ref()
	if err != nil {
		return err
	}
	return c.router.editor.Follow(ctx, c.turn.Caller(), ref, typedPath(c.arguments[1]))
}

func (c *call) detach(ctx context.Context) error {
	ref, err := c.ref()
	if err != nil {
		return err
	}
	return c.router.editor.Detach(ctx, c.turn.Caller(), ref)
}

// originOperation words a preview that has an Origin. Its diff may be empty, so this says it all.
func (v voice) originOperation(p turn.Preview) string {
	switch p.Operation {
	case turn.OriginUpdate:
		return v.Pick("update %s from %s", "更新 %s，来源为 %s", p.Target, p.Origin)
	case turn.Repoint:
		return v.Pick("repoint %s to %s", "让 %s 改为跟随 %s", p.Target, p.Origin)
	case turn.Detach:
		return v.Pick("detach %s from %s", "让 %s 不再跟随 %s", p.Target, p.Origin)
	default:
		return v.Pick("have %s follow %s", "让 %s 跟随 %s", p.Target, p.Origin)
	}
}
