package approval

import (
	"cmp"
	"context"
	"slices"

	"amux/gitops"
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

// Edit has the owner change the files of an expert or a Skill, and previews the result. The files are those of the
// shown preview if that is of the same expert, so that the result continues it, and the template if the expert is new.
// What the owner types is a draft, which each Edit reopens until it is published or discarded.
func (c *Call) Edit(ctx context.Context, item experts.Item, editor Editor) (Kept, error) {
	return c.edit(ctx, item, editor, c.Preview)
}

func (c *Call) edit(ctx context.Context, item experts.Item, editor Editor,
	preview func(context.Context, change.Writer) error,
) (Kept, error) {
	start, err := c.startOfEdit(ctx, item)
	if err != nil {
		return Kept{}, err
	}
	target := start.target
	lock, err := c.drafts.store.Lock(target.Name)
	if err != nil {
		return Kept{}, err
	}
	defer lock.Close()
	opened, kept, err := c.drafts.open(ctx, start)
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

func (c *Call) startOfEdit(ctx context.Context, item experts.Item) (editStart, error) {
	base, err := c.pipeline.Base(ctx)
	if err != nil {
		return editStart{}, err
	}
	shown, _ := c.Shown() // there need not be one
	target, err := targetOfEdit(item, base, shown)
	if err != nil {
		return editStart{}, err
	}
	start := editStart{base: base, view: base, target: target, skill: item.Skill, writer: func(patch string) change.Writer {
		return change.PatchFor(base, target, patch).By(experts.Reader{})
	}}
	if target.IsZero() {
		start.writer = change.ApplyToSkills
	}
	if shown == nil || shown.Target != target || shown.Operation == turn.Pull || shown.Operation == turn.Retire {
		return start, nil
	}
	if shown.Preview.Base != base.Revision {
		shown, err = c.pipeline.Propose(ctx, c.caller, base, shown.Writer)
		if err != nil && c.session.shownIsTyped(target) { // the draft has it, and /discard would lose that
			return start, nil
		} else if err != nil {
			return editStart{}, refusal.New(refusal.RevisionConflict,
				"The library has changed, and the preview of %s no longer applies. "+
					"Send /discard, and then /edit %[1]s to start from its files as they are now.", item)
		}
	}
	start.view, start.writer = shown.Result.After, func(patch string) change.Writer {
		return change.Amend(shown.Writer.With(takenOver(shown)), patch)
	}
	return start, nil
}

// targetOfEdit returns the expert that an edit changes. A Skill's change is that of an expert who uses it,
// whose saved tests can then be raced on it: the shown preview's if it can be. For a Skill that none uses, it is zero.
func targetOfEdit(item experts.Item, base *gitops.View, shown *change.Proposal) (skills.Ref, error) {
	switch _, exists := base.Pack.Skill(item.Skill); {
	case item == experts.Item{}: // the draft of such Skills is being reopened
		return skills.Ref{}, nil
	case item.Skill == "":
		return item.Expert, experts.CheckTarget(item.Expert)
	case shown != nil && slices.Contains(shown.Result.After.Pack.Users(item.Skill), shown.Target.Name):
		return shown.Target, nil
	case !exists:
		return skills.Ref{}, refusal.New(refusal.NotFound, "There is no Skill %s. To make one, edit the expert that is to use it.", item)
	}
	if users := base.Pack.Users(item.Skill); len(users) > 0 {
		return users[0].Local(), nil
	}
	return skills.Ref{}, nil
}

// previewDraftAfresh previews the draft behind a shown preview whose patch is no longer held.
func (c *Call) previewDraftAfresh(ctx context.Context, target skills.Ref) error {
	kept, err := c.edit(ctx, experts.Item{Expert: target}, noEditor, c.previewWriterAfresh)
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

// draftToShowAgain returns the target of the shown preview, and reports whether that was typed and is no longer held.
func (s *Session) draftToShowAgain() (skills.Ref, bool) {
	shown := s.State().Shown
	return shown.Target, shown.Typed && s.find(shown.ID) == nil
}

// previewWriterAfresh has a change shown again, because the owner confirmed a preview of it that has expired.
func (c *Call) previewWriterAfresh(ctx context.Context, write change.Writer) error {
	p, err := c.pipeline.ProposeNow(ctx, c.caller, write)
	if err != nil {
		return err
	}
	return c.hold(ctx, &remembered{Proposal: p, why: turn.PreviewedAfresh})
}
