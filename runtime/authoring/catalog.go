package authoring

import (
	"context"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// An Expert is one line of the catalog.
type Expert struct {
	Ref         skills.Ref `json:"ref"`
	Description string     `json:"description"`
}

// Experts lists those that the caller may see, the local ones first.
func (e *Editor) Experts(ctx context.Context, caller turn.Caller) (experts []Expert, err error) {
	for _, namespace := range []skills.Namespace{skills.Local, skills.Builtin} {
		now, err := e.packAt(ctx, namespace, "")
		if err != nil {
			return nil, err
		}
		experts = append(experts, now.catalog(caller, author{})...)
	}
	return experts, nil
}

// A pack is a View that is being read.
type pack struct {
	*gitops.View

	namespace skills.Namespace
	then, now skills.Labelling
}

// packAt returns a Pack at a revision, or as it is now if none is given.
func (e *Editor) packAt(ctx context.Context, namespace skills.Namespace, revision gitops.Revision) (pack, error) {
	view, err := e.library.Current(ctx, namespace)
	if err != nil {
		return pack{}, err
	}
	p := pack{View: view, namespace: namespace, now: view.Pack.Labelling()}
	if revision != "" && revision != view.Revision {
		if p.View, err = e.library.At(ctx, namespace, revision); err != nil {
			return pack{}, err
		}
		p.then = p.Pack.Labelling()
	}
	return p, nil
}

// labels counts today's too, since an earlier revision of something confidential says much the same.
func (p pack) labels(units ...skills.Unit) skills.Labels {
	return p.then.Of(units...).With(p.now.Of(units...))
}

func (p pack) catalog(caller turn.Caller, reader author) (experts []Expert) {
	for _, profile := range p.Pack.Profiles() {
		labels := p.labels(profile.Units()...)
		if reader.mayRead(caller, labels) != nil {
			profile.Description = "Confidential. To change it, give it to " + AuthorChild.String() + " with task_run."
		}
		if caller.MaySee(labels) == nil {
			experts = append(experts, Expert{skills.Ref{Namespace: p.namespace, Name: profile.Name}, profile.Description})
		}
	}
	return experts
}
