package approval

import (
	"cmp"
	"context"

	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// An Editor lets the owner change files, which are in folder.
type Editor func(folder string, files skills.Files) error

// noEditor leaves a draft as it is.
func noEditor(string, skills.Files) error { return nil }

// Kept says where the owner's edits are, after an Edit that failed.
type Kept struct {
	Folder string // empty if there are none
	// SetAside says that they clash with the expert's files, so no Edit will reopen them.
	SetAside bool
}

// Edit has the owner change the files of target, and previews the result. The files are those of the shown
// preview if that is of target, so that the result continues it, and the template if target is new. What
// the owner types is a draft, which each Edit reopens until it is published or discarded.
func (c *Call) Edit(ctx context.Context, target skills.Ref, editor Editor) (Kept, error) {
	return c.edit(ctx, target, editor, c.Preview)
}

func (c *Call) edit(ctx context.Context, target skills.Ref, editor Editor,
	preview func(context.Context, change.Writer) error,
) (Kept, error) {
	if err := experts.CheckTarget(target); err != nil {
		return Kept{}, err
	}
	shown, _ := c.Shown() // there need not be one
	start, err := c.startOfEdit(ctx, target, shown, c.session.shownIsTyped(target))
	if err != nil {
		return Kept{}, err
	}
	lock, err := c.drafts.store.Lock(target.Name)
	if err != nil {
		return Kept{}, err
	}
	defer lock.Close()
	opened, kept, err := c.drafts.open(ctx, target.Name, start)
	if err != nil {
		return kept, err
	}
	editorErr := editor(kept.Folder, opened.Files)
	draft, err := c.drafts.store.Get(target.Name)
	if draft == nil || err != nil {
		return kept, cmp.Or[error](err, refusal.New(refusal.NotFound,
			"The folder was removed while you were editing, so nothing was previewed."))
	}
	if err = editorErr; err == nil {
		// As a patch, the edit keeps whatever others publish before it is confirmed.
		var patch string
		if patch, err = c.pipeline.Library.Differ().Files(ctx, draft.Opened, draft.Files); err == nil {
			err = preview(ctx, start.writer(patch))
		}
	}
	switch {
	case err == nil:
		return Kept{}, nil
	case sameFiles(draft.Files, draft.Published), sameFiles(draft.Files, draft.Opened) && !c.session.shownIsTyped(target):
		return Kept{}, cmp.Or(c.drafts.store.Remove(target.Name), err) // nothing was typed
	case refusal.Is(err, refusal.BadPatch):
		err = refusal.Reword(err, "Someone has changed the same lines while you were editing, or a new folder has the name of "+
			"one in the library, so nothing was previewed.")
	}
	return kept, err
}

func (c *Call) startOfEdit(ctx context.Context, target skills.Ref, shown *change.Proposal, typed bool) (editStart, error) {
	p := c.pipeline
	base, err := p.Base(ctx)
	if err != nil {
		return editStart{}, err
	}
	if shown == nil || shown.Target != target || len(experts.UnitsOf(shown.Result.After, target.Name)) == 0 {
		return editStart{base, base, func(patch string) change.Writer {
			return change.PatchFor(base, target, patch).By(experts.Reader{})
		}}, nil
	}
	if shown.Preview.Base != base.Revision {
		shown, err = p.Propose(ctx, c.caller, base, shown.Writer)
		if err != nil && typed { // the draft has it, and /discard would lose that
			return c.startOfEdit(ctx, target, nil, false)
		} else if err != nil {
			return editStart{}, refusal.New(refusal.RevisionConflict,
				"The library has changed, and the preview of %s no longer applies. "+
					"Send /discard, and then /edit %[1]s to start from its files as they are now.", target)
		}
	}
	return editStart{base, shown.Result.After, func(patch string) change.Writer {
		return change.Amend(shown.Writer.With(takenOver(shown)), patch)
	}}, nil
}

// previewDraftAfresh previews the draft behind a shown preview whose patch is no longer held.
func (c *Call) previewDraftAfresh(ctx context.Context, target skills.Ref) error {
	kept, err := c.edit(ctx, target, noEditor, c.previewWriterAfresh)
	if err != nil && kept.Folder != "" {
		return refusal.Reword(err, "Nothing was published. "+refusal.From(err).Message+"\nYour edits are kept in "+kept.Folder+".")
	}
	return err
}

// takenOver makes the edit of a proposal the owner's own. Once they have changed it by hand,
// it is no longer an earlier revision, nor what an origin has.
func takenOver(p *change.Proposal) func(*change.Edit) {
	operation := change.OperationOf(change.PatchFor(p.Result.Before, p.Target, ""))
	if p.Target.IsZero() {
		operation = turn.Edit
	}
	return func(e *change.Edit) {
		e.Action, e.Author, e.Origins = "", experts.Reader{Knows: e.Author.Knows}, nil
		if e.Operation == turn.Revert || e.From != "" {
			e.Operation, e.Subject, e.From, e.Trailers, e.Unchanged = operation, "", "", nil, ""
		}
	}
}

// shownIsTyped reports whether the shown preview holds the draft of an expert.
func (s *Session) shownIsTyped(expert skills.Ref) bool {
	shown := s.State().Shown
	return shown.Typed && shown.Target == expert
}

// draftToShowAgain returns the expert whose typed preview is shown but no longer held, or else the zero Ref.
func (s *Session) draftToShowAgain() skills.Ref {
	if shown := s.State().Shown; shown.Typed && s.find(shown.ID) == nil {
		return shown.Target
	}
	return skills.Ref{}
}

// previewWriterAfresh has a change shown again, because the owner confirmed a preview of it that has expired.
func (c *Call) previewWriterAfresh(ctx context.Context, write change.Writer) error {
	p, err := c.pipeline.ProposeNow(ctx, c.caller, write)
	if err != nil {
		return err
	}
	return c.hold(ctx, &remembered{Proposal: p, why: turn.PreviewedAfresh})
}
