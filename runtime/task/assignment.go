package task

import (
	"context"
	"crypto/rand"
	"path"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
)

// A Source is the expert that a child agent reads and revises. It must be safe for concurrent use.
type Source interface {
	Read(ctx context.Context, paths []string, at experts.Revisions) (experts.Reading, error)
	Revise(ctx context.Context, patch string, expected gitops.Revision) (Outcome, error)
}

// An Assignment lends one Source to one child agent, the author child or an improver, while an owner's turn lasts.
type Assignment struct {
	// Handle is how the child names the expert.
	Handle string
	// CheckPath, if set, refuses a path that the child may not ask to read.
	CheckPath func(name string) error

	runner *Runner
	owner  turn.Caller
	source Source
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

// NewAssignment returns an Assignment that no Task has yet.
func (r *Runner) NewAssignment(owner turn.Caller, source Source) *Assignment {
	return &Assignment{Handle: strings.ToLower(rand.Text()), runner: r, owner: owner, source: source}
}

// GiveTo makes a the Assignment of a Task, until takeBack is called.
func (a *Assignment) GiveTo(id turn.TaskID) (takeBack func()) {
	r := a.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	r.assignments[id] = a
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.assignments, id)
	}
}

// Assignment returns the work of the child agent that is calling.
func (r *Runner) Assignment(caller turn.Caller) (*Assignment, error) {
	if err := caller.Live(); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.assignments[caller.Task()]; a != nil {
		return a, nil
	}
	return nil, refusal.New(refusal.NotAuthorized, "Only the author child has this tool. An owner's turn can start one with task_run.")
}

// Read shows the child the files under paths, or all of its expert's if there are none.
func (a *Assignment) Read(ctx context.Context, handle string, paths []string, at experts.Revisions) (experts.Reading, error) {
	if err := a.authorize(handle); err != nil {
		return experts.Reading{}, err
	}
	if a.CheckPath != nil {
		for _, name := range paths {
			if err := a.CheckPath(path.Clean(name)); err != nil {
				return experts.Reading{}, err
			}
		}
	}
	reading, err := a.source.Read(ctx, paths, at)
	return reading, a.hideFault(err)
}

// Revise submits the child's patch.
func (a *Assignment) Revise(ctx context.Context, handle, patch string, expected gitops.Revision) (Outcome, error) {
	if err := a.authorize(handle); err != nil {
		return Outcome{}, err
	}
	outcome, err := a.source.Revise(ctx, patch, expected)
	outcome.Handle = a.Handle
	return outcome, a.hideFault(err)
}

// authorize refuses a call unless the owner's turn still lasts, and the handle is this one's.
func (a *Assignment) authorize(handle string) error {
	if err := a.owner.Authorize(); err != nil {
		return err
	}
	if strings.TrimSpace(handle) != a.Handle {
		return refusal.New(refusal.NotFound, "That is not this task's handle. Copy the token from the last line of your task.")
	}
	return nil
}

// hideFault logs and replaces a fault, which may quote the host's paths. Other refusals never do.
func (a *Assignment) hideFault(err error) error {
	if !refusal.Is(err, refusal.Failed) {
		return err
	}
	a.runner.options.Log.Error().Err(err).Msg("a call of a child agent failed")
	return refusal.New(refusal.Failed, "amux could not do that, through no fault of the request. Stop.")
}
