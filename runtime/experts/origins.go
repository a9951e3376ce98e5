package experts

import (
	"context"
	"encoding/json"

	"amux/gitops"
	"amux/skills"
	"amux/skills/interop"
)

// A Provenance says where an expert comes from. It says nothing of who wrote it.
type Provenance string

// The provenances.
const (
	DeploymentServed Provenance = "deployment-served" // builtin, or an untouched fork
	Followed         Provenance = "followed"          // unchanged since it was taken from a source
	AuthoredInPlace  Provenance = "authored-in-place"
)

// The trailers.
const (
	OriginTrailer   = "Amux-Origin"   // an origin, as JSON
	detachesTrailer = "Amux-Detaches" // an expert that loses its origin
)

// OriginFormat is the newest layout of an Origin that this amux reads, and the one that it writes.
const OriginFormat = 1

// An Origin is where an expert was taken from, and can be taken from again.
type Origin struct {
	Format int           `json:"format"`
	Expert skills.Ref    `json:"expert"`
	Source string        `json:"source"` // a source.Address, or a builtin expert
	Path   string        `json:"path,omitempty"`
	Only   []skills.Name `json:"only,omitempty"`
	interop.Part

	revision gitops.Revision // of the commit that recorded it
	detached bool            // by a later one
}

// Builtin returns the expert that o is a fork of, if it is one.
func (o Origin) Builtin() (skills.Ref, bool) {
	ref, err := skills.ParseRef(o.Source)
	return ref, err == nil && ref.Namespace == skills.Builtin
}

func (o Origin) trailer() gitops.Trailer {
	o.Format = OriginFormat
	value, _ := json.Marshal(o) // it holds nothing but text
	return gitops.Trailer{Key: OriginTrailer, Value: string(value)}
}

// Origins answers where experts come from. It is safe for concurrent use.
type Origins struct {
	library *gitops.Library
	cache   originCache
}

// NewOrigins returns the Origins of a library.
func NewOrigins(library *gitops.Library) *Origins { return &Origins{library: library} }

// Provenance says where an expert of view comes from.
func (t *Origins) Provenance(ctx context.Context, view *gitops.View, expert skills.Ref) (Provenance, error) {
	if expert.Namespace == skills.Builtin {
		return DeploymentServed, nil
	}
	_, provenance, err := t.Of(ctx, view, expert.Name)
	return provenance, err
}

// Of returns the last origin of a local expert, even if it has been detached since.
func (t *Origins) Of(ctx context.Context, view *gitops.View, expert skills.Name) (Origin, Provenance, error) {
	profile, exists := view.Pack.Profile(expert)
	if !exists {
		return Origin{}, AuthoredInPlace, nil
	}
	all, err := t.cache.at(ctx, t.library, view.Revision)
	last, recorded := all[expert]
	if err != nil || !recorded || last.detached {
		return last, AuthoredInPlace, err
	}
	// A commit that was made by hand has no trailer to say that it detaches.
	if same, err := t.library.Unchanged(last.revision, view, profile.Units()); err != nil || !same {
		return last, AuthoredInPlace, err
	}
	if _, forked := last.Builtin(); forked {
		return last, DeploymentServed, nil
	}
	return last, Followed, nil
}
