package experts

import (
	"context"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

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

// UncheckedViewAt is At for the local Pack, but also returns a revision that fails the Contract.
func UncheckedViewAt(ctx context.Context, library *gitops.Library, revision gitops.Revision) (View, error) {
	now, err := ViewAt(ctx, library, skills.Local, "")
	if err != nil || revision == now.Revision {
		return now, err
	}
	then, err := library.Unchecked(ctx, revision)
	if err != nil {
		return View{}, err
	}
	return earlier(ctx, library, skills.Local, then, now.View)
}

func earlier(ctx context.Context, library *gitops.Library, namespace skills.Namespace, then, now *gitops.View) (_ View, err error) {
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

// Visible returns an expert as it is now, if the caller may see it.
func Visible(ctx context.Context, library *gitops.Library, caller turn.Caller, expert skills.Ref) (*gitops.Snapshot, error) {
	snapshot, err := library.Latest(ctx, expert)
	if err != nil {
		return nil, err
	}
	return snapshot, caller.MaySee(snapshot.Labels)
}

// MayRun refuses a frozen expert that the caller may not see, either as it was frozen
// or as it is now. Otherwise it returns the labels that running it exposes.
func MayRun(ctx context.Context, library *gitops.Library, caller turn.Caller, expert *gitops.Snapshot) (skills.Labels, error) {
	view, err := ViewAt(ctx, library, PublishedRef(expert.Ref).Namespace, expert.Revision)
	if err != nil {
		return nil, err
	}
	labels := view.Labels(expert.Profile.Units()...).With(expert.Labels)
	return labels, caller.MaySee(labels)
}

// PublishedRef returns the ref that a candidate would be published as. Any other ref is returned as it is.
func PublishedRef(expert skills.Ref) skills.Ref {
	if expert.Namespace.IsCandidate() {
		return expert.Name.Local()
	}
	return expert
}
