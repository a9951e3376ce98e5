package experts

import (
	"context"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/skills"
)

// Identify returns the local expert that had a name at a revision. With no revision, it is the
// one that people mean by the name today.
func Identify(ctx context.Context, library *gitops.Library, name skills.Name, revision gitops.Revision) (gitops.Identity, error) {
	now, err := library.Current(ctx, skills.Local)
	if err != nil {
		return gitops.Identity{}, err
	}
	lineage, err := library.Lineage(ctx, now)
	if err != nil {
		return gitops.Identity{}, err
	}
	return lineage.At(name, revision), nil
}

// Successor returns, as it is now, the expert that ref named at a revision. It may have
// been renamed since, and another may have taken its name. With no revision, a name that
// is in use means the expert that has it.
func Successor(ctx context.Context, library *gitops.Library, ref skills.Ref, revision gitops.Revision) (*gitops.Snapshot, error) {
	now, err := library.Current(ctx, ref.Namespace)
	if err != nil {
		return nil, err
	}
	if _, inUse := now.Pack.Profile(ref.Name); ref.Namespace != skills.Local || revision == now.Revision || revision == "" && inUse {
		return now.Snapshot(ref)
	}
	lineage, err := library.Lineage(ctx, now)
	if err != nil {
		return nil, err
	}
	switch id := lineage.At(ref.Name, revision); {
	case id.Retired():
		return nil, RefuseRetired(id)
	case id.Known():
		ref.Name = id.Name()
	}
	return now.Snapshot(ref)
}

// RefuseRetired refuses to use an expert that has been retired.
func RefuseRetired(id gitops.Identity) error {
	return refusal.New(refusal.NotFound, "%s has been retired. An owner can /use another expert, or send /history %[1]s and /restore this one.", id.Name().Local())
}
