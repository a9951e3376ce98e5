package experts

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"amux/gitops"
	"amux/skills"
)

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
