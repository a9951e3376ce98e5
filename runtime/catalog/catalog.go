// Package catalog reads the library: which experts there are, their files and
// their history. It shows each caller only what their chat may see.
package catalog

import (
	"context"

	"amux/runtime/internal/access"
	"amux/runtime/internal/core"
	"amux/runtime/internal/origins"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/exchange"
)

// A Catalog reads one library.
type Catalog struct{ core *core.Core }

// New is for the runtime's own use. Other packages get a Catalog from authoring.Editor.
func New(c *core.Core) *Catalog { return &Catalog{c} }

// A Provenance says where an expert comes from. It says nothing of who wrote it.
type Provenance = origins.Provenance

// An Expert is one line of the catalog.
type Expert struct {
	Ref         skills.Ref `json:"ref"`
	Description string     `json:"description"`
}

// Experts lists those that the caller may see, the local ones first.
func (c *Catalog) Experts(ctx context.Context, caller turn.Caller) (experts []Expert, err error) {
	for _, namespace := range []skills.Namespace{skills.Local, skills.Builtin} {
		now, err := access.At(ctx, c.core.Library, namespace, "")
		if err != nil {
			return nil, err
		}
		experts = append(experts, list(now, caller, access.Reader{})...)
	}
	return experts, nil
}

func list(view access.View, caller turn.Caller, reader access.Reader) (experts []Expert) {
	for _, profile := range view.Pack.Profiles() {
		labels := view.Labels(profile.Units()...)
		if reader.MayRead(caller, labels) != nil {
			profile.Description = "Confidential. To change it, give it to " + access.AuthorChild.String() + " with task_run."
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
	snapshot, err := access.Visible(ctx, c.core.Library, caller, expert)
	if err != nil {
		return nil, err
	}
	return exchange.Export(snapshot.FS, snapshot.Profile)
}
