package approval

import (
	"context"

	"amux/gitops"
	"amux/runtime/change"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// holdsDraft reports whether a proposal has all that the owner typed for its target.
func (c *Call) holdsDraft(p *change.Proposal) bool {
	if p.Target.IsZero() {
		return false
	}
	draft, _ := c.pipeline.Store.Drafts().Get(p.Target.Name) // the next /edit reports one that cannot be read
	return draft != nil && draft.In(p.Result.After.FS)
}

// shownIsTyped reports whether the shown preview holds the draft of an expert.
func (c *Call) shownIsTyped(expert skills.Ref) bool {
	shown := c.session.State().Shown
	return shown.Typed && shown.Target == expert
}

// draftToShowAgain returns the expert whose typed preview is shown but no longer held, or else the zero Ref.
func (c *Call) draftToShowAgain() skills.Ref {
	if shown := c.session.State().Shown; shown.Typed && c.session.find(shown.ID) == nil {
		return shown.Target
	}
	return skills.Ref{}
}

// previewWriterAfresh is Preview, in answer to a confirmation of a preview that has expired.
func (c *Call) previewWriterAfresh(ctx context.Context, write change.Writer) error {
	p, err := c.pipeline.ProposeNow(ctx, c.caller, write)
	if err != nil {
		return err
	}
	return c.hold(ctx, &held{Proposal: p, why: turn.PreviewedAfresh})
}

// removePublishedDraft removes an expert's draft if a revision has all of it. If this fails, the next /edit finds that out.
func (c *Call) removePublishedDraft(ctx context.Context, expert skills.Ref, revision gitops.Revision) {
	if expert.IsZero() {
		return
	}
	_, _ = c.pipeline.Store.Drafts().RemoveIf(expert.Name, func(draft *state.Draft) bool {
		view, err := c.pipeline.Library.At(context.WithoutCancel(ctx), skills.Local, revision)
		return err == nil && draft.In(view.FS)
	})
}

// discardShownDraft removes the draft that the shown preview holds, unless another Session has opened it since.
func (c *Call) discardShownDraft() (err error) {
	if shown := c.session.State().Shown; shown.Typed {
		_, err = c.pipeline.Store.Drafts().RemoveIf(shown.Target.Name, c.openedLast)
	}
	return err
}

func (c *Call) openedLast(draft *state.Draft) bool { return draft.Session == c.caller.Session }

// discardDrafts removes the drafts that this Session was the last to open, and reports whether there were any.
func (c *Call) discardDrafts() (discarded bool, _ error) {
	drafts := c.pipeline.Store.Drafts()
	names, err := drafts.Names()
	if err != nil {
		return false, err
	}
	for _, name := range names {
		removed, err := drafts.RemoveIf(name, c.openedLast)
		if err != nil {
			return discarded, err
		} else if removed {
			discarded = true
			c.turn.post(turn.Discarded{Target: name.Local()})
		}
	}
	return discarded, nil
}
