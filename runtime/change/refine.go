package change

import (
	"context"
	"slices"
	"strings"

	"amux/gitops"
	"amux/runtime/turn"
)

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

// short reports whether a second diff would help to read the whole one, or would only double the reading.
func short(since, whole string) bool { return len(since) <= max(4<<10, len(whole)/2) }

// sinceSource returns what a fork changes in its copy, which the whole diff shows only as new files.
func (p *Pipeline) sinceSource(ctx context.Context, edit Edit, result *gitops.Preview) (string, error) {
	if edit.Source.IsZero() || strings.TrimSpace(edit.Change.Patch) == "" {
		return "", nil
	}
	diff, err := p.Library.Differ().Patch(ctx, edit.Change, result)
	if !short(diff, result.Diff) {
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
	if diff, err = p.Library.Differ().Previews(ctx, earlier.Result, later.Result); err != nil || !short(diff, later.Preview.Diff) {
		return "", false, err
	}
	return diff, true, nil
}
