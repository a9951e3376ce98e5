package experts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// Successor returns, as it is now, the expert that ref named at a revision. It may have
// been renamed since, and another may have taken its name. With no revision, a name that
// is in use means the expert that has it.
func Successor(ctx context.Context, library *gitops.Library, ref skills.Ref, revision gitops.Revision) (*gitops.Snapshot, error) {
	now, err := library.Current(ctx, ref.Namespace)
	if err != nil {
		return nil, err
	}
	if _, inUse := now.Pack.Profile(ref.Name); ref.Namespace != skills.Local ||
		revision == now.Revision || revision == "" && inUse {
		return now.Snapshot(ref)
	}
	lineage, err := library.Lineage(ctx, now)
	if err != nil {
		return nil, err
	}
	switch id := lineage.At(ref.Name, revision); {
	case id.Retired():
		return nil, refuseRetired(id)
	case id.Known():
		ref.Name = id.Name()
	}
	return now.Snapshot(ref)
}

// refuseRetired refuses to use an expert that has been retired.
func refuseRetired(id gitops.Identity) error {
	return refusal.New(refusal.NotFound,
		"%s has been retired. An owner can /use another expert, or send /history %[1]s and /restore this one.", id.Name().Local())
}

// NameReused warns that an expert takes a name which another has had.
const NameReused skills.WarningCode = "name_reused"

// ReusedNames records each new expert whose name another once had, so that it inherits nothing.
func ReusedNames(
	ctx context.Context, library *gitops.Library, operation turn.Operation, result *gitops.Preview,
) (Effects, error) {
	var effects Effects
	if operation != turn.Create && operation != turn.Rename {
		return effects, nil
	}
	lineage, err := library.Lineage(ctx, result.Before)
	if err != nil {
		return effects, err
	}
	for _, unit := range result.Units {
		name, _ := unit.Profile()
		former := lineage.Named(name)
		if _, existed := result.Before.Pack.Profile(name); !former.Known() || existed {
			continue
		}
		if operation == turn.Create {
			effects.Trailers = append(effects.Trailers, gitops.Trailer{Key: gitops.ReusesNameTrailer, Value: name.Local().String()})
		}
		if former.Retired() && former.Name() == name {
			effects.Warnings = append(effects.Warnings, skills.Warning{Code: NameReused, Path: string(unit), Message: fmt.Sprintf(
				"a retired expert was called %s; this one gets none of its settings or history, "+
					"and that one cannot be restored while this one has the name", name.Local())})
		}
	}
	return effects, nil
}

// Restored returns the files that would bring f back into base as expert, with every name as it is there.
// It refuses if that name has passed to another expert, or if a retired one would come back without its labels.
func (f Former) Restored(
	ctx context.Context, library *gitops.Library, base *gitops.View, expert skills.Ref,
) (skills.Files, []skills.Warning, error) {
	lineage, err := library.Lineage(ctx, base)
	if err != nil {
		return nil, nil, err
	}
	id := lineage.At(f.Profile.Name, f.View.Revision)
	if name, _ := lineage.Named(expert.Name).NameAt(f.View.Revision); name != f.Profile.Name || id.Name() != expert.Name {
		return nil, nil, refusal.New(refusal.NotFound,
			"%s is no longer the expert that was to be restored. Send /history %[1]s, and choose again.", expert)
	}
	if id.Retired() {
		if err := keepsLabels(ctx, library, id, f.Profile); err != nil {
			return nil, nil, err
		}
	}
	files, warnings, err := restoredFiles(lineage, f)
	if err != nil {
		return nil, nil, err
	}
	return files.MoveProfile(f.Profile.Name, expert.Name), warnings, nil
}

// keepsLabels refuses to bring a retired expert back without a label that it was retired with.
// For any other expert the pipeline checks that.
func keepsLabels(ctx context.Context, library *gitops.Library, id gitops.Identity, old skills.Profile) error {
	view, err := library.Unchecked(ctx, id.Last())
	if err != nil {
		return err
	}
	last, _ := view.Pack.Profile(id.Name())
	lost := skills.Labels(last.Labels).Without(old.Labels)
	if len(lost) == 0 {
		return nil
	}
	refused := refusal.New(refusal.Incompatible,
		"That revision is from before the expert was labelled, so nothing was changed. Restore %s, its last.", id.Last().Short())
	refused.Reasons = []refusal.Reason{{Kind: refusal.Labels,
		Message: fmt.Sprintf("%s would lose the label %s", id.Name().Local(), lost)}}
	return refused
}

// delegateRetired warns that a restored expert no longer delegates to one that has been retired.
const delegateRetired skills.WarningCode = "delegate_retired"

// restoredFiles returns an expert's files as they were, with its delegates under the names that they have now.
func restoredFiles(lineage *gitops.Lineage, former Former) (_ skills.Files, warnings []skills.Warning, _ error) {
	then, old := former.View, former.Profile
	files, err := skills.ReadUnits(then.FS, old.Units()...)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, refusal.New(refusal.ContractViolation,
			"Revision %s lacks part of the expert (%v), so it cannot be used. Choose another.", then.Revision.Short(), err)
	} else if err != nil {
		return nil, nil, err
	}
	replacements := map[skills.Ref]skills.Ref{}
	for _, delegate := range old.Delegates {
		id := lineage.At(delegate.Name, then.Revision)
		switch {
		case delegate.Namespace != skills.Local:
		case !id.Known() || id.Retired() && delegate.Name != old.Name:
			replacements[delegate] = skills.Ref{}
			warnings = append(warnings,
				skills.Warning{Code: delegateRetired, Message: fmt.Sprintf("the delegate %s is gone, so it is left out", delegate)})
		case id.Name() != delegate.Name:
			replacements[delegate] = id.Name().Local()
		}
	}
	if len(replacements) > 0 {
		err = files.ReplaceDelegates(old.Name, replacements)
	}
	return files, warnings, err
}

// currentLineage returns the history of the names of the local experts, up to main.
func currentLineage(ctx context.Context, library *gitops.Library) (*gitops.Lineage, error) {
	now, err := library.Current(ctx, skills.Local)
	if err != nil {
		return nil, err
	}
	return library.Lineage(ctx, now)
}

// NamesOf returns a name, and all the others that the local expert which has it has had.
func NamesOf(ctx context.Context, library *gitops.Library, name skills.Name) ([]skills.Name, error) {
	lineage, err := currentLineage(ctx, library)
	if err != nil {
		return nil, err
	}
	names := []skills.Name{name}
	for _, span := range lineage.Named(name).Spans {
		names = append(names, span.Name)
	}
	return names, nil
}

// A Naming gives the name that an expert has today, or was retired with. If the version's
// revision does not say which expert it is, it is the one that had the name at the moment given.
type Naming func(version turn.Version, moment time.Time) (present skills.Ref, retired bool)

// PresentNames returns the Naming of the library as it is now.
func PresentNames(ctx context.Context, library *gitops.Library) (Naming, error) {
	lineage, err := currentLineage(ctx, library)
	if err != nil {
		return nil, err
	}
	return func(version turn.Version, moment time.Time) (skills.Ref, bool) {
		ref := version.Expert
		id := lineage.At(ref.Name, version.Revision)
		if _, existed := id.NameAt(version.Revision); !existed {
			id = lineage.AsOf(ref.Name, moment)
		}
		if ref.Namespace != skills.Local || !id.Known() {
			return ref, false
		}
		return id.Name().Local(), id.Retired()
	}, nil
}
