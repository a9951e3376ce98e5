package eval

import (
	"context"

	"amux/runtime/approval"
	"amux/runtime/turn"
	"amux/skills"
)

// A Tester runs the test commands of a chat under the owner's grant.
type Tester struct{ Evaluator *Evaluator }

// TestPublished runs an expert's saved tests.
func (t *Tester) TestPublished(ctx context.Context, caller turn.Caller, ref skills.Ref) error {
	return t.Evaluator.Approvals.Do(ctx, caller, func(ctx context.Context, owner *approval.Call) error {
		return t.Evaluator.Test(ctx, owner, TestOptions{Expert: ref})
	})
}

// TestShown races the shown preview.
func (t *Tester) TestShown(ctx context.Context, caller turn.Caller) error {
	return t.Evaluator.Approvals.Do(ctx, caller, t.Evaluator.TestShown)
}

// Try puts one message to the shown preview's version.
func (t *Tester) Try(ctx context.Context, caller turn.Caller, message string) error {
	return t.Evaluator.Approvals.Do(ctx, caller, func(ctx context.Context, owner *approval.Call) error {
		return t.Evaluator.Try(ctx, owner, message)
	})
}

// SaveCase previews adding the Session's last question to its expert's suite.
func (t *Tester) SaveCase(ctx context.Context, caller turn.Caller, said []turn.Exchange, assertion string) error {
	return t.Evaluator.Approvals.Do(ctx, caller, func(ctx context.Context, owner *approval.Call) error {
		write, err := AddCase(caller.Expert, said, assertion)
		if err != nil {
			return err
		}
		return owner.Preview(ctx, write)
	})
}

// An Improver runs a chat's /improve under the owner's grant.
type Improver struct{ Evaluator *Evaluator }

// ImproveInChat looks for an edit, and has a gain previewed.
func (i *Improver) ImproveInChat(ctx context.Context, caller turn.Caller, ref skills.Ref) error {
	return i.Evaluator.Approvals.Do(ctx, caller, func(ctx context.Context, owner *approval.Call) error {
		_, err := i.Evaluator.Improve(ctx, owner, ImproveOptions{Expert: ref})
		return err
	})
}
