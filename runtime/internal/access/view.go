package access

import (
	"context"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// A View is a Pack at one revision, with the labels that protect it.
type View struct {
	*gitops.View

	Namespace skills.Namespace
	then, now skills.Labelling
}

// At returns a Pack at a revision, or as it is now if revision is empty.
func At(ctx context.Context, library *gitops.Library, namespace skills.Namespace, revision gitops.Revision) (View, error) {
	current, err := library.Current(ctx, namespace)
	if err != nil {
		return View{}, err
	}
	v := View{View: current, Namespace: namespace, now: current.Pack.Labelling()}
	if revision != "" && revision != current.Revision {
		if v.View, err = library.At(ctx, namespace, revision); err != nil {
			return View{}, err
		}
		v.then = v.Pack.Labelling()
	}
	return v, nil
}

// Labels returns the labels that the units had at v's revision, and those that they
// have today: an earlier revision of something confidential says much the same.
func (v View) Labels(units ...skills.Unit) skills.Labels {
	return v.then.Of(units...).With(v.now.Of(units...))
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
	now, err := At(ctx, library, Published(expert.Ref).Namespace, "")
	if err != nil {
		return nil, err
	}
	labels := now.Labels(expert.Profile.Units()...).With(expert.Labels)
	return labels, caller.MaySee(labels)
}

// Published returns the ref that a candidate would be published as. Any other ref is returned as it is.
func Published(expert skills.Ref) skills.Ref {
	if expert.Namespace.IsCandidate() {
		return expert.Name.Local()
	}
	return expert
}
