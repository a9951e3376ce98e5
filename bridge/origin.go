package bridge

import (
	"context"

	"amux/runtime/change"
	"amux/runtime/turn"
)

func runFollow(ctx context.Context, c *call) error {
	ref, err := c.ref()
	if err != nil {
		return err
	}
	return c.turn.Preview(ctx, change.Follow(ref, typedPath(c.arguments[1])))
}

func runDetach(ctx context.Context, c *call) error {
	ref, err := c.ref()
	if err != nil {
		return err
	}
	return c.turn.Preview(ctx, change.Detach(ref))
}

// originOperationText words a preview that has an Origin. Its diff may be empty, so this has to describe the whole change.
func originOperationText(l Language, p turn.Preview) string {
	switch p.Operation {
	case turn.OriginUpdate:
		return l.Pick("update %s from %s", "更新 %s，来源为 %s", p.Target, p.Origin)
	case turn.Repoint:
		return l.Pick("repoint %s to %s", "让 %s 改为跟随 %s", p.Target, p.Origin)
	case turn.Detach:
		return l.Pick("detach %s from %s", "让 %s 不再跟随 %s", p.Target, p.Origin)
	default:
		return l.Pick("have %s follow %s", "让 %s 跟随 %s", p.Target, p.Origin)
	}
}
