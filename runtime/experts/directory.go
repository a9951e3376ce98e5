package experts

import (
	"context"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// A Choice is an expert that somebody may begin a Session with.
type Choice struct {
	// Name is the shortest that /use takes for it.
	Name string
	// Description is empty if it is confidential.
	Description string
}

// Directory lists the experts that the caller may choose, as the assistant may be told of them. It leaves out the assistant.
func Directory(ctx context.Context, library *gitops.Library, caller turn.Caller) (choices []Choice, _ error) {
	c := &Catalog{Library: library}
	names, err := c.Names(ctx)
	if err != nil {
		return nil, err
	}
	for _, namespace := range []skills.Namespace{skills.Local, skills.Builtin} {
		now, err := ViewAt(ctx, library, namespace, "")
		if err != nil {
			return nil, err
		}
		for _, profile := range now.Pack.Profiles() {
			ref, labels := skills.Ref{Namespace: namespace, Name: profile.Name}, now.Labels(profile.Units()...)
			if ref == turn.Assistant || ref.RunByAmux() || !caller.MayPick(ref) || caller.MaySee(labels) != nil {
				continue
			}
			if AgentReader(nil).MayRead(caller, labels) != nil {
				profile.Description = ""
			}
			choices = append(choices, Choice{names.Short(ref), profile.Description})
		}
	}
	return choices, nil
}
