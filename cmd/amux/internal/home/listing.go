package home

import (
	"context"
	"slices"

	"amux/gitops"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// List reads a Listing without starting a library, which neither setup nor a press of Tab should do.
func (h *Home) List(ctx context.Context, caller turn.Caller) (l experts.Listing, err error) {
	if !gitops.Exists(h.Path) {
		pack, _ := skills.Load(skills.BuiltinPack().FS()) // it keeps the Contract
		var all []experts.Expert
		for _, profile := range pack.Profiles() {
			ref := skills.Ref{Namespace: skills.Builtin, Name: profile.Name}
			all = append(all, experts.Expert{Ref: ref, Description: profile.Description})
		}
		l.Experts, l.Names = experts.ForPeople(all), func(ref skills.Ref) bool {
			return slices.ContainsFunc(all, func(e experts.Expert) bool { return e.Ref == ref })
		}
		return l, nil
	}
	lib, err := h.OpenLibraryDespiteDamage(ctx)
	if err != nil {
		return l, err
	}
	return lib.Catalog.List(ctx, caller)
}
