package authoring

import (
	"cmp"
	"context"
	"crypto/rand"
	"path"
	"slices"
	"strings"
	"sync"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/turn"
	"amux/skills"
)

// AuthorChild is the expert that revises another, and keeps its source from whoever asked.
var AuthorChild = skills.Ref{Namespace: skills.Builtin, Name: "expert-author"}

// An Assignment lends an owner's grant to one author child, for one expert.
type Assignment struct {
	// Handle is how the child names the expert.
	Handle string

	editor *Editor
	parent turn.Caller
	target skills.Ref
	author author

	mu      sync.Mutex // one call at a time
	read    gitops.Revision
	outcome Outcome
}

// An Outcome is all that the parent learns of the child's work. No part of it is free text.
type Outcome struct {
	OK       bool            `json:"ok"`
	Code     OutcomeCode     `json:"code"`
	Handle   string          `json:"handle"`
	Revision gitops.Revision `json:"revision"`
}

// An OutcomeCode is one of these, or the refusal no_change, incompatible, revision_conflict or failed.
type OutcomeCode string

// The outcomes that are OK.
const (
	OutcomePreviewed OutcomeCode = "previewed"
	OutcomePublished OutcomeCode = "published"
)

// Assign opens an Assignment, which lasts as long as the caller's turn.
func (e *Editor) Assign(ctx context.Context, caller turn.Caller, target skills.Ref) (*Assignment, error) {
	return within(ctx, e, caller, func(ctx context.Context, r *round) (*Assignment, error) {
		if err := (Request{Target: target}).checkTarget(); err != nil {
			return nil, err
		}
		expert, err := e.visible(ctx, caller, target)
		if err != nil {
			return nil, err
		}
		// The child's prompt is the parent's writing, so it knows what the parent does.
		child := agentOf(r.desk)
		child.cleared, child.knows = expert.Labels, child.knows.With(expert.Labels)
		a := &Assignment{Handle: strings.ToLower(rand.Text()), editor: e, parent: caller, target: target, author: child}
		a.outcome = Outcome{Handle: a.Handle, Revision: expert.Revision}
		return a, nil
	})
}

// Outcome says what came of the Assignment. finished says that the child ended normally.
func (a *Assignment) Outcome(finished bool) Outcome {
	a.mu.Lock()
	defer a.mu.Unlock()
	outcome := a.outcome
	if finished {
		outcome.Code = cmp.Or(outcome.Code, OutcomeCode(refusal.NoChange))
	}
	outcome.Code = cmp.Or(outcome.Code, OutcomeCode(refusal.Failed))
	return outcome
}

// serve runs one of the child's calls under the parent's grant.
func serve[T any](ctx context.Context, a *Assignment, handle string, work func(context.Context, *round) (T, error)) (T, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	result, err := within(ctx, a.editor, a.parent, func(ctx context.Context, r *round) (T, error) {
		if strings.TrimSpace(handle) != a.Handle {
			var nothing T
			return nothing, refusal.New(refusal.NotFound, "That is not this task's handle. Copy the token from the last line of your task.")
		}
		return work(ctx, r)
	})
	if refusal.Is(err, refusal.Failed) {
		// Only a fault can quote the host's paths, and amux's own refusals never do.
		a.editor.log.Error().Err(err).Msg("a call of the author child failed")
		err = refusal.New(refusal.Failed, "amux could not do that, through no fault of the request. Stop.")
	}
	return result, err
}

// Read shows the child its expert.
func (a *Assignment) Read(ctx context.Context, handle string, paths []string, at Moment) (Reading, error) {
	return serve(ctx, a, handle, func(ctx context.Context, _ *round) (Reading, error) {
		reading, err := a.editor.read(ctx, a.parent, a.author, Selection{Action: Update, Target: a.target, Paths: paths, At: at})
		a.read = cmp.Or(reading.At.Local, a.read)
		return reading, err
	})
}

// Revise previews the child's patch, or commits it if it may be made in place.
// With no expected revision, it is pinned to the one that the child read.
func (a *Assignment) Revise(ctx context.Context, handle, patch string, expected gitops.Revision) (Outcome, error) {
	return serve(ctx, a, handle, func(ctx context.Context, r *round) (Outcome, error) {
		code, revision, err := a.revise(ctx, r, patch, cmp.Or(expected, a.read, a.outcome.Revision))
		switch {
		case err == nil:
			a.outcome = Outcome{OK: true, Code: code, Handle: a.Handle, Revision: revision}
		case a.outcome.OK: // what it did before stands
		case slices.Contains([]refusal.Code{refusal.NoChange, refusal.Incompatible, refusal.RevisionConflict}, refusal.From(err).Code):
			a.outcome.Code = OutcomeCode(refusal.From(err).Code)
		default:
			a.outcome.Code = OutcomeCode(refusal.Failed)
		}
		return a.outcome, err
	})
}

func (a *Assignment) revise(ctx context.Context, r *round, patch string, expected gitops.Revision) (OutcomeCode, gitops.Revision, error) {
	e := a.editor
	base, err := e.baseAt(ctx, expected)
	if err != nil {
		return "", "", err
	}
	p, err := e.propose(ctx, a.parent, base, a.author.writing(e.patching(Request{Action: Update, Target: a.target, Patch: patch})), "")
	if err != nil {
		return "", "", err
	}
	if !slices.Contains(e.policy.InPlace, a.target) || !p.wordsOnly() {
		return OutcomePreviewed, base.Revision, r.desk.hold(ctx, r, p)
	}
	if err := r.desk.endEvaluation(ctx, anyChange); err != nil {
		return "", "", err
	}
	revision, err := e.commit(ctx, a.parent, p.edit, p.record(), p.preview.ID)
	if err != nil {
		return "", "", err
	}
	// A preview of another expert is still owed to the owner.
	r.withdraw(func(change consent.Change) bool { return change.Target == a.target })
	r.post(turn.Published{Preview: p.preview.ID, Target: a.target, Revision: revision, Running: a.parent.Expert == a.target, Unseen: &p.preview})
	return OutcomePublished, revision, nil
}

// wordsOnly reports whether a proposal changes nothing but its expert's
// instructions, and the Markdown of Skills that are its alone.
func (p *proposal) wordsOnly() bool {
	// A script acts, and a secret cannot be taken back out of history.
	if slices.ContainsFunc(p.preview.Warnings, func(w skills.Warning) bool { return w.Code == "script_changed" || w.Code == "possible_secret" }) {
		return false
	}
	pack := p.result.Before.Pack
	profile, _ := pack.Profile(p.target.Name)
	return !slices.ContainsFunc(p.result.Paths, func(name string) bool {
		unit, _ := skills.UnitOf(name)
		if skill, isSkill := unit.Skill(); isSkill {
			return !strings.EqualFold(path.Ext(name), ".md") || !slices.Equal(pack.Users(skill), []skills.Name{profile.Name})
		}
		own, inProfile := strings.CutPrefix(name, string(skills.ProfileUnit(profile.Name))+"/")
		return !inProfile || own == "profile.yaml" || !slices.Contains(profile.Instructions, own)
	})
}
