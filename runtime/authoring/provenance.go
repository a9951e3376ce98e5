package authoring

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/exchange"
)

// A Provenance says where an expert comes from. It says nothing of who wrote it.
type Provenance string

// The provenances.
const (
	DeploymentServed Provenance = "deployment-served" // builtin, or an untouched fork
	Followed         Provenance = "followed"          // as a source had it
	AuthoredInPlace  Provenance = "authored-in-place"
)

// Origins are kept only in these trailers, so that origin.git is all that they need.
const (
	originTrailer   = "Amux-Origin"   // an origin, as JSON
	detachesTrailer = "Amux-Detaches" // an expert that has one no longer
)

const originFormat = 1

// detaches warns that a change costs an expert its origin.
const detaches skills.WarningCode = "detaches"

// An origin is where an expert was taken from, and can be taken from again.
type origin struct {
	Format int           `json:"format"`
	Expert skills.Ref    `json:"expert"`
	Source string        `json:"source"` // a gitops.Address, or a builtin expert
	Path   string        `json:"path,omitempty"`
	Only   []skills.Name `json:"only,omitempty"`
	exchange.Part

	revision gitops.Revision // of the commit that recorded it
	detached bool            // by a later one
}

// builtin returns the expert that o is a fork of, if it is one.
func (o origin) builtin() (skills.Ref, bool) {
	ref, err := skills.ParseRef(o.Source)
	return ref, err == nil && ref.Namespace == skills.Builtin
}

func (o origin) trailer() gitops.Trailer {
	o.Format = originFormat
	value, _ := json.Marshal(o) // it holds nothing but text
	return gitops.Trailer{Key: originTrailer, Value: string(value)}
}

// Provenance says where an expert of view comes from.
func (e *Editor) Provenance(ctx context.Context, view *gitops.View, expert skills.Ref) (Provenance, error) {
	if expert.Namespace == skills.Builtin {
		return DeploymentServed, nil
	}
	_, provenance, err := e.originOf(ctx, view, expert.Name)
	return provenance, err
}

// provenanceOf is that of the files that s selects. A Selection of no expert has none.
func (e *Editor) provenanceOf(ctx context.Context, local *gitops.View, s Selection) (Provenance, error) {
	switch {
	case !s.Source.IsZero():
		return DeploymentServed, nil
	case s.Target.IsZero():
		return "", nil
	}
	return e.Provenance(ctx, local, s.Target)
}

// originOf returns the last origin that an expert had, even if it has left it.
func (e *Editor) originOf(ctx context.Context, view *gitops.View, expert skills.Name) (origin, Provenance, error) {
	profile, exists := view.Pack.Profile(expert)
	if !exists {
		return origin{}, AuthoredInPlace, nil
	}
	origins, err := e.origins.at(ctx, e.library, view.Revision)
	last, recorded := origins[expert]
	if err != nil || !recorded || last.detached {
		return last, AuthoredInPlace, err
	}
	// A commit that was made by hand has no trailer to say that it detaches.
	if same, err := e.library.Unchanged(last.revision, view, profile.Units()); err != nil || !same {
		return last, AuthoredInPlace, err
	}
	if _, forked := last.builtin(); forked {
		return last, DeploymentServed, nil
	}
	return last, Followed, nil
}

// A ledger remembers the origins at one revision, so that a read looks only at
// the commits since the last.
type ledger struct {
	mu       sync.Mutex
	revision gitops.Revision
	origins  map[skills.Name]origin // never changed once it is here
}

func (l *ledger) at(ctx context.Context, library *gitops.Library, revision gitops.Revision) (map[skills.Name]origin, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.revision == revision {
		return l.origins, nil
	}
	origins := map[skills.Name]origin{}
	query := gitops.Query{From: revision, Keys: []string{originTrailer, detachesTrailer}}
	if l.revision != "" {
		// What is remembered holds only if revision descends from it.
		if lost, err := library.Log(ctx, gitops.Query{From: l.revision, Since: revision, Limit: 1}); err == nil && len(lost) == 0 {
			origins, query.Since = maps.Clone(l.origins), l.revision
		}
	}
	commits, err := library.Log(ctx, query)
	if err != nil {
		return nil, err
	}
	for _, commit := range slices.Backward(commits) {
		enter(origins, commit)
	}
	l.revision, l.origins = revision, origins
	return origins, nil
}

// enter applies a commit's trailers. It passes over any that amux cannot have written.
func enter(origins map[skills.Name]origin, commit gitops.Commit) {
	for _, trailer := range commit.Trailers {
		switch trailer.Key {
		case originTrailer:
			o := origin{revision: commit.Revision}
			if err := json.Unmarshal([]byte(trailer.Value), &o); o.Format > originFormat || err == nil && o.Source != "" {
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

// A wake is what an edit does to origins.
type wake struct {
	trailers []gitops.Trailer
	warnings []skills.Warning
}

// wakeOf records the origins that an edit gives, and detaches every other expert
// that it changes, if only through a Skill.
func (e *Editor) wakeOf(ctx context.Context, edit edit, result *gitops.Preview) (wake, error) {
	origins, err := e.origins.at(ctx, e.library, result.Before.Revision)
	if err != nil {
		return wake{}, err
	}
	var w wake
	given := map[skills.Name]bool{}
	for _, o := range edit.givenOrigins() {
		w.trailers, given[o.Expert.Name] = append(w.trailers, o.trailer()), true
	}
	touched := map[skills.Unit]bool{}
	for _, unit := range result.Units {
		touched[unit] = true
	}
	for _, name := range slices.Sorted(maps.Keys(origins)) {
		o := origins[name]
		profile, _ := result.After.Pack.Profile(name)
		changed := slices.DeleteFunc(profile.Units(), func(unit skills.Unit) bool { return !touched[unit] })
		if o.detached || given[name] || len(changed) == 0 && name != edit.target.Name {
			continue
		}
		_, provenance, err := e.originOf(ctx, result.Before, name)
		if err != nil {
			return wake{}, err
		}
		if provenance == Followed && o.sharesRefresh(edit, changed) {
			w.trailers = append(w.trailers, o.trailer())
			continue
		}
		w.trailers = append(w.trailers, gitops.Trailer{Key: detachesTrailer, Value: o.Expert.String()})
		if provenance != AuthoredInPlace && edit.operation != turn.Detach {
			// Models read warnings, so this one does not name the source.
			w.warnings = append(w.warnings, skills.Warning{Code: detaches, Path: string(skills.ProfileUnit(name)),
				Message: fmt.Sprintf("this detaches %s from its origin: it is %s now, and would be %s", o.Expert, provenance, AuthoredInPlace)})
		}
	}
	return w, nil
}

// givenOrigins are the writer's, or that of a fork with no patch.
func (edit edit) givenOrigins() []origin {
	if !edit.source.IsZero() && strings.TrimSpace(edit.change.Patch) == "" {
		return []origin{{Expert: edit.target, Source: edit.source.String()}}
	}
	return edit.origins
}

// sharesRefresh reports whether all that changes of o's expert is Skills that
// it follows too, and that the edit has from the same source.
func (o origin) sharesRefresh(edit edit, changed []skills.Unit) bool {
	sameSource := func(other origin) bool { return other.Source == o.Source && other.Path == o.Path }
	foreign := func(unit skills.Unit) bool {
		name, _ := unit.Skill()
		return !slices.Contains(o.Skills, name)
	}
	return o.Format == originFormat && slices.ContainsFunc(edit.origins, sameSource) && !slices.ContainsFunc(changed, foreign)
}
