// Package experts reads the library for a caller: which experts there are, their files, history,
// origins and stored settings. It is the one place that decides who may see and run what.
package experts

import (
	"context"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/interop"
	"amux/skills/keyscan"
)

// A Catalog reads one library.
type Catalog struct {
	Library *gitops.Library
	Origins *Origins
	// Keys finds the keys that are hidden from what people are shown.
	Keys keyscan.Scanner
}

// An Expert is one line of the catalog.
type Expert struct {
	Ref         skills.Ref `json:"ref"`
	Description string     `json:"description"`
}

// Experts lists those that the caller may see, the local ones first.
func (c *Catalog) Experts(ctx context.Context, caller turn.Caller) (experts []Expert, err error) {
	for _, namespace := range []skills.Namespace{skills.Local, skills.Builtin} {
		now, err := ViewAt(ctx, c.Library, namespace, "")
		if err != nil {
			return nil, err
		}
		experts = append(experts, list(now, caller, Reader{})...)
	}
	return experts, nil
}

func list(view View, caller turn.Caller, reader Reader) (experts []Expert) {
	for _, profile := range view.Pack.Profiles() {
		labels := view.Labels(profile.Units()...)
		if reader.MayRead(caller, labels) != nil {
			profile.Description = "Confidential. To change it, give it to " + AuthorChild.String() + " with task_run."
		}
		if caller.MaySee(labels) == nil {
			experts = append(experts, Expert{skills.Ref{Namespace: view.Namespace, Name: profile.Name}, profile.Description})
		}
	}
	return experts
}

// Export returns an expert and its Skills as coding agents read them.
func (c *Catalog) Export(ctx context.Context, caller turn.Caller, expert skills.Ref) (skills.Files, error) {
	if err := caller.Authorize(); err != nil {
		return nil, err
	}
	snapshot, err := Visible(ctx, c.Library, caller, expert)
	if err != nil {
		return nil, err
	}
	return interop.Export(snapshot.FS, snapshot.Profile)
}
