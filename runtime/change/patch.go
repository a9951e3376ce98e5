package change

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"amux/gitops"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// A Patch is a change that is written as a patch.
type Patch struct {
	Action experts.Action
	Target skills.Ref
	Also   experts.Also // for Update
	Source skills.Ref   // for Fork
	Base   gitops.Revision
	Patch  string
	// Amends is the receipt of the preview whose files Patch is against. With none, Patch is the whole change.
	Amends string
	Reason string // why, in one line
}

// PatchFor returns the Patch for a person's patch: an update if target exists, else a create.
func PatchFor(base *gitops.View, target skills.Ref, patch string) Patch {
	if _, exists := base.Pack.Profile(target.Name); exists {
		return Patch{Action: experts.Update, Target: target, Patch: patch}
	}
	return Patch{Action: experts.Create, Target: target, Patch: patch}
}

// OperationOf returns what the commit of r records.
func OperationOf(r Patch) turn.Operation {
	if r.Action == experts.Update {
		return turn.Edit
	}
	return turn.Create
}

// By returns the Writer for a patch that author has written.
func (r Patch) By(author experts.Reader) Writer {
	return func(ctx context.Context, base Base) (Edit, error) {
		builtin, err := base.pipeline.Library.Current(ctx, skills.Builtin)
		if err != nil {
			return Edit{}, err
		}
		start, err := r.Action.StartFiles(r.Target, r.Source, base.View, builtin)
		if err != nil {
			return Edit{}, err
		}
		also, err := r.Also.Names(base.View)
		if err != nil {
			return Edit{}, err
		}
		return Edit{
			Operation: OperationOf(r), Target: r.Target, Also: r.Also, Source: r.Source, Author: author,
			Change: gitops.Change{Base: base.Revision, Target: r.Target.Name, Also: also, Put: start,
				Patch: r.Patch, Template: r.Action == experts.Create},
		}, nil
	}
}

// Apply is a person's own patch: an update if target exists, else a create.
func Apply(target skills.Ref, patch string) Writer {
	return prepared(func(_ context.Context, base Base) (Writer, error) {
		return PatchFor(base.View, target, patch).By(experts.Reader{}), nil
	})
}

// ApplyToSkills is Apply for a patch that is no expert's, and so may touch no expert's own folder.
func ApplyToSkills(patch string) Writer {
	return func(_ context.Context, base Base) (Edit, error) {
		return Edit{
			Operation: turn.Edit, Change: gitops.Change{Base: base.Revision, Patch: patch},
			Unchanged: "That changes nothing, so there is no new preview.",
		}, nil
	}
}

// Rewrite changes some files of an expert. edit returns them as base has them, and as they should be.
func Rewrite(target skills.Ref, author experts.Reader, edit func(base fs.FS) (before, after skills.Files, _ error)) Writer {
	return func(ctx context.Context, base Base) (Edit, error) {
		before, after, err := edit(base.FS)
		if err != nil {
			return Edit{}, err
		}
		patch, err := base.pipeline.Library.Differ().Files(ctx, before, after)
		if err != nil {
			return Edit{}, err
		}
		return Patch{Action: experts.Update, Target: target, Patch: patch}.By(author)(ctx, base)
	}
}

// Amend returns the Writer that makes write's edit and then applies a patch to its result, as one change.
func Amend(write Writer, amendment string) Writer {
	return func(ctx context.Context, base Base) (Edit, error) {
		edit, err := write(ctx, base)
		if err != nil {
			return Edit{}, err
		}
		if err := base.pipeline.checkReadAccess(ctx, base.Caller, base.View, &edit); err != nil {
			return Edit{}, err
		}
		whole, repairs, err := base.pipeline.Library.Compose(ctx, edit.Change, amendment)
		edit.Change.Patch, edit.Warnings = whole, slices.Concat(edit.Warnings, repairs)
		return edit, edit.reword(err)
	}
}

// worthShowing reports whether a second diff would help to read the whole one, or would only double the reading.
func worthShowing(since, whole string) bool { return len(since) <= max(4<<10, len(whole)/2) }

// sinceSource returns what a fork changes in its copy, which the whole diff shows only as new files.
func (p *Pipeline) sinceSource(ctx context.Context, edit Edit, result *gitops.Preview) (string, error) {
	if edit.Source.IsZero() || strings.TrimSpace(edit.Change.Patch) == "" {
		return "", nil
	}
	diff, err := p.Library.Differ().Patch(ctx, edit.Change, result)
	if !worthShowing(diff, result.Diff) {
		return "", nil
	}
	return diff, err
}

// Since returns git's diff from the result of an earlier proposal to that of a later one. There is none if
// it is not short, or if the later one's author may not read it: what the earlier one changed may be labelled by now.
func (p *Pipeline) Since(ctx context.Context, caller turn.Caller, earlier, later *Proposal) (diff string, ok bool, err error) {
	labels := later.Result.Before.Pack.Labelling().Of(earlier.Result.Units...)
	if readable := later.Author.MayRead(caller, labels) == nil; !readable {
		return "", false, nil
	}
	if diff, err = p.Library.Differ().Previews(ctx, earlier.Result, later.Result); err != nil ||
		!worthShowing(diff, later.Preview.Diff) {
		return "", false, err
	}
	diff, err = p.diffFor(caller, diff, earlier.Result.After, later.Result.After)
	return diff, true, err
}

// WordsOnly reports whether p changes nothing but its expert's instructions, and
// the Markdown of Skills that no other expert uses.
func (p *Proposal) WordsOnly() bool {
	// A script can act.
	if slices.ContainsFunc(p.Preview.Warnings, func(w skills.Warning) bool { return w.Code == gitops.ScriptChanged }) {
		return false
	}
	pack := p.Result.Before.Pack
	profile, _ := pack.Profile(p.Target.Name)
	return !slices.ContainsFunc(p.Result.Paths, func(name string) bool {
		unit, _ := skills.UnitOf(name)
		if skill, isSkill := unit.Skill(); isSkill {
			return !strings.EqualFold(path.Ext(name), ".md") || !slices.Equal(pack.Users(skill), []skills.Name{profile.Name})
		}
		own, inProfile := strings.CutPrefix(name, string(skills.ProfileUnit(profile.Name))+"/")
		return !inProfile || own == "profile.yaml" || !slices.Contains(profile.Instructions, own)
	})
}
