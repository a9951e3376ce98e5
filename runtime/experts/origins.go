package experts

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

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
	sources sourceCache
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

// An originCache holds the origins at one revision, so that a read looks only at
// the commits since the last read.
type originCache struct {
	mu       sync.Mutex
	revision gitops.Revision
	origins  map[skills.Name]Origin // never changed once it is here
}

func (c *originCache) at(ctx context.Context, library *gitops.Library, revision gitops.Revision) (map[skills.Name]Origin, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.revision == revision {
		return c.origins, nil
	}
	origins := map[skills.Name]Origin{}
	query := gitops.Query{From: revision, Keys: []string{
		OriginTrailer, detachesTrailer, gitops.RenamedFromTrailer, gitops.ReusesNameTrailer, gitops.NameChangeTrailer,
	}}
	if c.revision != "" {
		// The cache is of use only if revision descends from its revision.
		if lost, err := library.Log(ctx, gitops.Query{From: c.revision, Since: revision, Limit: 1}); err == nil && len(lost) == 0 {
			origins, query.Since = maps.Clone(c.origins), c.revision
		}
	}
	commits, err := library.Log(ctx, query)
	if err != nil {
		return nil, err
	}
	for _, commit := range slices.Backward(commits) {
		applyTrailers(origins, commit)
	}
	c.revision, c.origins = revision, origins
	return origins, nil
}

// applyTrailers updates origins from one commit. It ignores trailers that amux cannot have written.
func applyTrailers(origins map[skills.Name]Origin, commit gitops.Commit) {
	applyNameChanges(origins, commit.NameChanges())
	for _, name := range commit.Experts(gitops.ReusesNameTrailer) {
		delete(origins, name)
	}
	if from, to := commit.Experts(gitops.RenamedFromTrailer), commit.Experts(gitops.ExpertTrailer); len(from) == 1 && len(to) == 1 {
		moved := origins[from[0]]
		moved.Expert, moved.detached = to[0].Local(), true // unless the commit records it anew
		origins[to[0]] = moved
		delete(origins, from[0])
	}
	for _, trailer := range commit.Trailers {
		switch trailer.Key {
		case OriginTrailer:
			o := Origin{revision: commit.Revision}
			if err := json.Unmarshal([]byte(trailer.Value), &o); o.Format > OriginFormat || err == nil && o.Source != "" {
				origins[o.Expert.Name] = o
			}
		case detachesTrailer:
			if ref, err := skills.ParseRef(trailer.Value); err == nil {
				o := origins[ref.Name]
				o.detached = true
				origins[ref.Name] = o
			}
		}
	}
}

// applyNameChanges leaves no expert the origin of another that had its name before a pull. A renamed
// one takes its own along, detached unless the pull records it anew.
func applyNameChanges(origins map[skills.Name]Origin, changes []gitops.NameChange) {
	moved := map[skills.Name]Origin{}
	for _, change := range changes {
		if o, ok := origins[change.From]; ok && change.To != "" {
			o.Expert, o.detached = change.To.Local(), true
			moved[change.To] = o
		}
	}
	for _, change := range changes {
		if change.To != "" {
			delete(origins, change.From)
			delete(origins, change.To)
		}
	}
	maps.Copy(origins, moved)
}
