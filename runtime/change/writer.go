package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// An Edit is a change as every Writer hands it to the pipeline.
type Edit struct {
	Operation      turn.Operation
	Target, Source skills.Ref // Source is what a fork copies
	Also           experts.Also
	Change         gitops.Change
	Author         experts.Reader
	// Action is set if an agent asked for the edit. Only then can an agent publish with its receipt.
	Action experts.Action
	// Waived holds what a person has accepted that it breaks.
	Waived []refusal.Reason
	// Unchanged is what a person is told if it turns out to change nothing.
	Unchanged string

	// These go into its preview and its commit, besides what every edit has there.
	Warnings []skills.Warning
	Subject  string // if the changed paths say too little
	Reason   string // as ParseReason returns it
	Trailers []gitops.Trailer

	Origins []experts.Origin // that it gives to experts
	From    string           // the upstream source that its operation is about

	taken []taking // from sources
	rules rules
}

// rules are what a Writer adds to the pipeline's usual checks and wording, or puts in their place.
// The zero value keeps all the usual ones.
type rules struct {
	// wholeLibrary says that the edit depends on every expert, and that its preview may name any. So it is
	// shown only where all of them may be seen, and is never replayed on a later main.
	wholeLibrary bool
	// names lists the experts that it renames or removes, other than its target.
	names []gitops.NameChange
	// breaks returns more reasons to refuse it, at preview and again under the publish lock.
	breaks func(*gitops.Preview) []refusal.Reason
	// addedKeys replaces the refusal of the keys that it adds.
	addedKeys func(*gitops.Preview) ([]skills.Warning, error)
	// effects replaces what it would do to origins and names.
	effects func(context.Context, *gitops.Preview) (experts.Effects, error)
	// untested replaces the warnings of how its target has fared in saved tests.
	untested func(*gitops.Preview) []skills.Warning
	// describe adds to its preview.
	describe func(*turn.Preview)
}

// A Writer makes an Edit against base. It runs again if main moves before the owner confirms.
type Writer func(ctx context.Context, base Base) (Edit, error)

// With returns a Writer that passes each of w's edits through adjust.
func (w Writer) With(adjust func(*Edit)) Writer {
	return func(ctx context.Context, base Base) (Edit, error) {
		edit, err := w(ctx, base)
		adjust(&edit)
		return edit, err
	}
}

// A Base is what a Writer is given: the library at one revision, and the caller that it writes for.
type Base struct {
	*gitops.View
	Caller   turn.Caller
	pipeline *Pipeline
}

// prepared returns a Writer that calls prepare only the first time that it runs. What
// prepare has fetched or decided then still holds if the Writer has to run again.
func prepared(prepare func(context.Context, Base) (Writer, error)) Writer {
	var write Writer
	return func(ctx context.Context, base Base) (_ Edit, err error) {
		if write == nil {
			if write, err = prepare(ctx, base); err != nil {
				return Edit{}, err
			}
		}
		return write(ctx, base)
	}
}

// localProfile returns an expert that can be changed, and that the caller may see.
func (b Base) localProfile(expert skills.Ref) (skills.Profile, error) {
	if err := experts.CheckTarget(expert); err != nil {
		return skills.Profile{}, err
	}
	snapshot, err := b.Snapshot(expert)
	if err != nil {
		return skills.Profile{}, err
	}
	return snapshot.Profile, b.Caller.MaySee(snapshot.Labels)
}

// reword fits a refusal of gitops, which is written for a model that sends patches, to a person who made e.
func (e Edit) reword(err error) error {
	if e.Author.IsModel() || !refusal.Is(err, refusal.NoChange) {
		return err
	}
	usual := fmt.Sprintf("That changes nothing in %s, so there is no new preview.", e.Target)
	return refusal.New(refusal.NoChange, "%s", cmp.Or(e.Unchanged, usual))
}

// renamedFrom returns what e's target was called, or the zero Ref unless e renames it.
func (e Edit) renamedFrom() skills.Ref {
	if e.Change.RenamedFrom == "" {
		return skills.Ref{}
	}
	return e.Change.RenamedFrom.Local()
}

// startsAs returns the local expert whose files an expert has before e's patch: the one that e renames or copies to it, or else itself.
func (e Edit) startsAs(expert skills.Name) skills.Name {
	for _, change := range e.rules.names {
		if change.Frees() && change.To == expert {
			return change.From
		}
	}
	if from := cmp.Or(e.renamedFrom(), e.Source); expert == e.Target.Name && from.Namespace == skills.Local {
		return from.Name
	}
	return expert
}

// frees reports whether the changes take a name from its expert. Any expert that has the name afterwards is another.
func frees(changes []gitops.NameChange, name skills.Name) bool {
	return slices.ContainsFunc(changes, func(c gitops.NameChange) bool { return c.Frees() && c.From == name })
}

// maxReason keeps a reason to a line of a history, in characters.
const maxReason = 500

// ParseReason returns text as the one line that a preview shows and its commit stores.
func ParseReason(text string) (string, error) {
	reason := strings.Join(strings.Fields(text), " ")
	if utf8.RuneCountInString(reason) > maxReason {
		return "", refusal.New(refusal.InvalidRequest,
			"A reason has at most %d characters. Say in one sentence why the expert changes.", maxReason)
	}
	for _, r := range reason {
		if !unicode.IsGraphic(r) {
			return "", refusal.New(refusal.InvalidRequest, "The reason holds %U, which the owner could not see. Leave it out.", r)
		}
	}
	return reason, nil
}
