package approval

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// An Editor lets the owner change files, which are in folder.
type Editor func(folder string, files skills.Files) error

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
	start, err := c.startOfEdit(ctx, target, shown, c.shownIsTyped(target))
	if err != nil {
		return Kept{}, err
	}
	drafts := c.pipeline.Store.Drafts()
	lock, err := drafts.Lock(target.Name)
	if err != nil {
		return Kept{}, err
	}
	defer lock.Close()
	opened, kept, err := c.openDraft(ctx, target.Name, start)
	if err != nil {
		return kept, err
	}
	editorErr := editor(kept.Folder, opened.Files)
	draft, err := drafts.Get(target.Name)
	if draft == nil || err != nil {
		return kept, cmp.Or[error](err, refusal.New(refusal.NotFound, "The folder was removed while you were editing, so nothing was previewed."))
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
	case sameFiles(draft.Files, draft.Published), sameFiles(draft.Files, draft.Opened) && !c.shownIsTyped(target):
		return Kept{}, cmp.Or(drafts.Remove(target.Name), err) // nothing was typed
	case refusal.Is(err, refusal.BadPatch):
		err = refusal.Reword(err, "Someone has changed the same lines while you were editing, or a new folder has the name of "+
			"one in the library, so nothing was previewed.")
	}
	return kept, err
}

// openDraft stores the draft that an edit begins with: its starting files, with what was typed earlier.
func (c *Call) openDraft(ctx context.Context, name skills.Name, start editStart) (state.Draft, Kept, error) {
	drafts := c.pipeline.Store.Drafts()
	kept := Kept{Folder: drafts.Folder(name)}
	earlier, unreadable := drafts.Get(name)
	if earlier == nil && unreadable != nil {
		return state.Draft{}, Kept{}, unreadable
	}
	draft, err := start.draft(name, earlier)
	if err != nil {
		return draft, Kept{}, err
	}
	draft.Session = c.caller.Session
	if earlier == nil || earlier.In(start.view.FS) {
		return draft, kept, drafts.Save(name, draft)
	}
	ancestor := earlier.Published
	if earlier.OpenedIn(start.view.FS) {
		ancestor = earlier.Opened
	}
	if sameFiles(ancestor, draft.Opened) {
		inPlace := draft
		inPlace.Files = nil
		return draft, kept, drafts.Save(name, inPlace)
	} else if unreadable != nil {
		return draft, kept, unreadable
	}
	carried, clashes, err := c.pipeline.Library.Differ().Carry(ctx, ancestor, earlier.Files, draft.Opened)
	if err != nil {
		return draft, kept, err
	} else if len(clashes) == 0 {
		draft.Files = carried
		return draft, kept, drafts.Save(name, draft)
	}
	folder, err := drafts.SetAside(name)
	if err != nil {
		return draft, kept, err
	}
	return draft, Kept{Folder: folder, SetAside: true}, refusal.New(refusal.RevisionConflict, "Both change %s.", strings.Join(clashes, ", "))
}

func sameFiles(a, b skills.Files) bool {
	return maps.EqualFunc(a, b, func(a, b skills.File) bool { return a.Executable == b.Executable && bytes.Equal(a.Data, b.Data) })
}

// An editStart is what an edit starts from.
type editStart struct {
	base, view *gitops.View // main, and main with the preview that the edit continues
	// writer makes the Writer for a patch against view.
	writer func(patch string) change.Writer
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
		if shown, err = p.Propose(ctx, c.caller, base, shown.Writer); err != nil && typed { // the draft has it, and /discard would lose that
			return c.startOfEdit(ctx, target, nil, false)
		} else if err != nil {
			return editStart{}, refusal.New(refusal.RevisionConflict,
				"The library has changed, and the preview of %s no longer applies. Send /discard, and then /edit %[1]s to start from its files as they are now.", target)
		}
	}
	return editStart{base, shown.Result.After, func(patch string) change.Writer {
		return change.Amend(shown.Writer.With(takenOver(shown)), patch)
	}}, nil
}

// draft returns a draft in which nothing is typed. Besides the expert's own folders, it has those
// that an earlier draft took from the library, since the expert may use them only in that draft.
func (e editStart) draft(name skills.Name, earlier *state.Draft) (draft state.Draft, err error) {
	units := slices.Concat(experts.UnitsOf(e.view, name), experts.UnitsOf(e.base, name))
	if earlier != nil && !earlier.In(e.view.FS) {
		units = append(units, earlier.Published.Units()...)
	}
	if draft.Published, err = filesOf(e.base, name, units); err != nil {
		return draft, err
	}
	draft.Opened, err = filesOf(e.view, name, units)
	draft.Files = draft.Opened
	return draft, err
}

// filesOf reads those of the Units that a View has, with the template if it lacks the expert.
func filesOf(view *gitops.View, name skills.Name, units []skills.Unit) (skills.Files, error) {
	files, err := skills.ReadUnits(view.FS, slices.DeleteFunc(slices.Clone(units), func(unit skills.Unit) bool {
		_, err := fs.Stat(view.FS, string(unit))
		return errors.Is(err, fs.ErrNotExist)
	})...)
	if _, exists := view.Pack.Profile(name); !exists && err == nil {
		maps.Copy(files, skills.Template(name))
	}
	return files, err
}

// previewDraftAfresh previews the draft behind a shown preview whose patch is no longer held.
func (c *Call) previewDraftAfresh(ctx context.Context, target skills.Ref) error {
	kept, err := c.edit(ctx, target, func(string, skills.Files) error { return nil }, c.previewWriterAfresh)
	if err != nil && kept.Folder != "" {
		return refusal.Reword(err, "Nothing was published. "+refusal.From(err).Message+"\nYour edits are kept in "+kept.Folder+".")
	}
	return err
}

// takenOver makes the edit of a proposal the owner's own. Once they have changed it by hand,
// it is no longer an earlier revision, nor what an origin has.
func takenOver(p *change.Proposal) func(*change.Edit) {
	operation := change.OperationOf(change.PatchFor(p.Result.Before, p.Target, ""))
	return func(e *change.Edit) {
		e.Action, e.Author, e.Origins = "", experts.Reader{Knows: e.Author.Knows}, nil
		if e.Operation == turn.Revert || e.From != "" {
			e.Operation, e.Subject, e.From, e.Trailers, e.Unchanged = operation, "", "", nil, ""
		}
	}
}
