package bridge

import (
	"context"
	"strings"

	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/skills"
)

func runCopy(ctx context.Context, c *call) error {
	ref, name, err := c.refAndNewName()
	if err != nil {
		return err
	}
	return c.turn.Preview(ctx, change.Copy(ref, name))
}

func runRename(ctx context.Context, c *call) error {
	ref, name, err := c.refAndNewName()
	if err != nil {
		return err
	}
	return c.turn.Preview(ctx, change.Rename(ref, name))
}

func runRetire(ctx context.Context, c *call) error {
	ref, err := c.ref()
	if err != nil {
		return err
	}
	return c.turn.Preview(ctx, change.Retire(ref))
}

// refAndNewName reads the arguments REF and NEW. If NEW is not valid, it suggests one that is.
func (c *call) refAndNewName() (ref, name skills.Ref, err error) {
	if ref, err = c.ref(); err != nil {
		return ref, name, err
	}
	if name, err = skills.ParseRef(c.arguments[1]); err == nil {
		return ref, name, nil
	}
	words := strings.FieldsFunc(strings.TrimPrefix(strings.ToLower(c.arguments[1]), "local/"), func(r rune) bool {
		_, invalid := skills.ParseName(string(r))
		return invalid != nil
	})
	if near, invalid := skills.ParseName(strings.Join(words, "-")); invalid == nil {
		return ref, name, refusal.New(refusal.InvalidRequest, "%s. Did you mean %s?", err, near.Local())
	}
	return ref, name, refusal.New(refusal.InvalidRequest, "%s.", err)
}
