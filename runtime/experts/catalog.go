// Package experts reads the library for a caller: which experts there are, their files, history,
// origins and stored settings. It is the one place that decides who may see and run what.
package experts

import (
	"context"
	"slices"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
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

// ForPeople returns a list without the experts that only amux runs.
func ForPeople(all []Expert) []Expert {
	return slices.DeleteFunc(slices.Clone(all), func(e Expert) bool { return e.Ref.RunByAmux() })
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

// A View is a Pack at one revision, with the labels that protect it.
type View struct {
	*gitops.View

	Namespace   skills.Namespace
	then, later skills.Labelling
}

// ViewAt returns a Pack at a revision, or as it is now if revision is empty.
func ViewAt(ctx context.Context, library *gitops.Library, namespace skills.Namespace, revision gitops.Revision) (View, error) {
	current, err := library.Current(ctx, namespace)
	if err != nil {
		return View{}, err
	}
	if revision == "" || revision == current.Revision {
		return View{View: current, Namespace: namespace, then: current.Pack.Labelling()}, nil
	}
	then, err := library.At(ctx, namespace, revision)
	if err != nil {
		return View{}, err
	}
	return earlier(ctx, library, namespace, then, current)
}

func earlier(
	ctx context.Context, library *gitops.Library, namespace skills.Namespace, then, now *gitops.View,
) (_ View, err error) {
	v := View{View: then, Namespace: namespace, then: then.Pack.Labelling()}
	if namespace == skills.Local {
		v.later, err = library.LaterLabels(ctx, then, now)
	} else {
		v.later = now.Pack.Labelling()
	}
	return v, err
}

// Labels returns the labels that the units had at v's revision, and those that they have today
// or were retired with, under any name: an earlier revision of something confidential says much the same.
func (v View) Labels(units ...skills.Unit) skills.Labels {
	return v.then.Of(units...).With(v.later.Of(units...))
}

// UnitsOf returns an expert's Profile and Skills, or nothing if the Pack lacks it.
func UnitsOf(view *gitops.View, expert skills.Name) []skills.Unit {
	if profile, ok := view.Pack.Profile(expert); ok {
		return profile.Units()
	}
	return nil
}

// PublishedRef returns the ref that a candidate would be published as. Any other ref is returned as it is.
func PublishedRef(expert skills.Ref) skills.Ref {
	if expert.Namespace.IsCandidate() {
		return expert.Name.Local()
	}
	return expert
}
