package approval

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/skills"
)

// FilesToEdit returns the files that an Edit would reopen or begin with, for an editor that stays
// open while other turns run. It changes nothing.
func (c *Call) FilesToEdit(ctx context.Context, item experts.Item) (skills.Files, error) {
	start, err := c.startOfEdit(ctx, item)
	if err != nil {
		return nil, err
	}
	draft, err := start.draft(nil)
	if err != nil {
		return nil, err
	}
	earlier, err := c.drafts.store.Get(start.target.Name)
	if err != nil {
		return nil, err
	} else if earlier != nil && !earlier.In(start.view.FS) {
		maps.Copy(draft.Files, earlier.Files)
	}
	if err := c.caller.MaySee(start.base.Pack.Labelling().Of(draft.Files.Units()...)); err != nil {
		return nil, err
	}
	return draft.Files, nil
}

// A FileEdit is what an owner has made of one of the FilesToEdit.
type FileEdit struct {
	Path          string
	Opened, Typed []byte
}

// EditFile is Edit, with what was typed laid over the file as it is now, so that it undoes nobody's later change.
// After an error, the owner goes on from next. If both changed the same lines, theirs is the diff of the others' change.
func (c *Call) EditFile(ctx context.Context, item experts.Item, edit FileEdit) (next FileEdit, theirs string, err error) {
	next = edit
	_, err = c.Edit(ctx, item, func(folder string, _ skills.Files) error {
		now, err := fs.ReadFile(os.DirFS(folder), edit.Path) // which refuses a path that leads out
		if err != nil {
			return refusal.New(refusal.NotFound, "%s no longer has the file %q. Copy your text before you leave it.", item, edit.Path)
		}
		with := func(data []byte) skills.Files {
			return skills.Files{edit.Path: {Data: data}}
		}
		differ := c.pipeline.Library.Differ()
		carried, clashes, err := differ.Carry(ctx, with(edit.Opened), with(edit.Typed), with(now))
		if err != nil {
			return err
		} else if len(clashes) == 0 {
			merged := carried[edit.Path].Data
			if err := os.WriteFile(filepath.Join(folder, edit.Path), merged, 0o600); err != nil {
				return err
			}
			next.Opened, next.Typed = merged, merged
			return nil
		}
		if theirs, err = differ.Files(ctx, with(edit.Opened), with(now)); err != nil {
			return err
		}
		next.Opened = now
		return refusal.New(refusal.RevisionConflict, "The same lines have changed since you opened %s, so nothing was previewed. "+
			"Work what you want of that change into your text. Your text then takes the place of the whole file.", edit.Path)
	})
	return next, theirs, err
}
