package approval

import (
	"bytes"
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

// drafts keeps what an owner has typed in /edit, as one Session uses it.
type drafts struct {
	store   state.Drafts
	library *gitops.Library
	session turn.SessionID
}

// discard removes an expert's draft, unless another Session has opened it since.
func (d drafts) discard(name skills.Name) (removed bool, _ error) {
	return d.store.RemoveIf(name, func(draft *state.Draft) bool { return draft.Session == d.session })
}

// discardAll removes the drafts that the Session was the last to open, and names them, even with an error.
func (d drafts) discardAll() (discarded []skills.Ref, _ error) {
	names, err := d.store.Names()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if removed, err := d.discard(name); err != nil {
			return discarded, err
		} else if removed && name == "" {
			discarded = append(discarded, skills.Ref{})
		} else if removed {
			discarded = append(discarded, name.Local())
		}
	}
	return discarded, nil
}

// allIn reports whether a proposal has all that the owner typed for its target.
func (d drafts) allIn(p *change.Proposal) bool {
	if p.Operation == turn.Pull {
		return false
	}
	draft, _ := d.store.Get(p.Target.Name) // the next /edit reports one that cannot be read
	return draft != nil && draft.In(p.Result.After.FS)
}

// removePublished removes an expert's draft if a revision has all of it. If this fails, the next /edit finds that out.
func (d drafts) removePublished(ctx context.Context, expert skills.Ref, revision gitops.Revision) {
	_, _ = d.store.RemoveIf(expert.Name, func(draft *state.Draft) bool {
		view, err := d.library.At(context.WithoutCancel(ctx), skills.Local, revision)
		return err == nil && draft.In(view.FS)
	})
}

// open stores the draft that an edit begins with: its starting files, with what was typed earlier.
func (d drafts) open(ctx context.Context, start editStart) (state.Draft, Kept, error) {
	name := start.target.Name
	kept := Kept{Folder: d.store.Folder(name)}
	earlier, unreadable := d.store.Get(name)
	if earlier == nil && unreadable != nil {
		return state.Draft{}, Kept{}, unreadable
	}
	draft, err := start.draft(earlier)
	if err != nil {
		return draft, Kept{}, err
	}
	draft.Session = d.session
	if earlier == nil || earlier.In(start.view.FS) {
		return draft, kept, d.store.Save(name, draft)
	}
	ancestor := earlier.Published
	if earlier.OpenedIn(start.view.FS) {
		ancestor = earlier.Opened
	}
	if sameFiles(ancestor, draft.Opened) {
		inPlace := draft
		inPlace.Files = nil
		return draft, kept, d.store.Save(name, inPlace)
	} else if unreadable != nil {
		return draft, kept, unreadable
	}
	carried, clashes, err := d.library.Differ().Carry(ctx, ancestor, earlier.Files, draft.Opened)
	if err != nil {
		return draft, kept, err
	} else if len(clashes) == 0 {
		draft.Files = carried
		return draft, kept, d.store.Save(name, draft)
	}
	folder, err := d.store.SetAside(name)
	if err != nil {
		return draft, kept, err
	}
	return draft, Kept{Folder: folder, SetAside: true}, refusal.New(refusal.RevisionConflict,
		"Both change %s.", strings.Join(clashes, ", "))
}

func sameFiles(a, b skills.Files) bool {
	return maps.EqualFunc(a, b, func(a, b skills.File) bool { return a.Executable == b.Executable && bytes.Equal(a.Data, b.Data) })
}

// An editStart is what an edit starts from.
type editStart struct {
	base, view *gitops.View // main, and main with the preview that the edit continues
	// target is the expert that it changes. It is zero for a Skill that no expert uses.
	target skills.Ref
	skill  skills.Name // the one that was asked for, if one was
	// writer makes the Writer for a patch against view.
	writer func(patch string) change.Writer
}

// draft returns a draft in which nothing is typed. Besides the expert's own folders, it has those
// that an earlier draft took from the library, since the expert may use them only in that draft.
func (e editStart) draft(earlier *state.Draft) (draft state.Draft, err error) {
	name := e.target.Name
	units := slices.Concat(experts.UnitsOf(e.view, name), experts.UnitsOf(e.base, name))
	if e.skill != "" {
		units = append(units, skills.SkillUnit(e.skill))
	}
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
	if _, exists := view.Pack.Profile(name); !exists && name != "" && err == nil {
		maps.Copy(files, skills.Template(name))
	}
	return files, err
}
