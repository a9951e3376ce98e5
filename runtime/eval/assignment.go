package eval

import (
	"context"
	"crypto/rand"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/suite"
)

// An Assignment is what one improver's two tools work on: the best version so far, less its saved tests.
type Assignment struct {
	attempt *attempt
	brief   brief
	handle  string
	view    *gitops.View // of the best version
	files   skills.Files // the expert's, in view; the saved tests too

	mu   sync.Mutex // one call at a time
	edit *candidate // the last that was accepted
}

func newAssignment(a *attempt, b brief) (_ *Assignment, err error) {
	assignment := &Assignment{attempt: a, brief: b, handle: strings.ToLower(rand.Text()), view: a.base}
	if b.best.proposal != nil {
		assignment.view = b.best.proposal.Result.After
	}
	assignment.files, err = skills.ReadUnits(assignment.view.FS, a.expert.Profile.Units()...)
	return assignment, err
}

func (s *Improver) assign(task turn.TaskID, a *Assignment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.assignments[task] = a
}

func (s *Improver) unassign(task turn.TaskID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.assignments, task)
}

// Assignment returns the work of the improver that is calling, or nil if the caller is none.
func (s *Improver) Assignment(caller turn.Caller) *Assignment {
	if caller.Live() != nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.assignments[caller.Task()]
}

func (a *Assignment) submitted() *candidate {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.edit
}

// authorize refuses a call unless the owner's turn still lasts, and the handle is this one's.
func (a *Assignment) authorize(handle string) error {
	if strings.TrimSpace(handle) != a.handle {
		return refusal.New(refusal.NotFound, "That is not this task's handle. Copy the token from the last line of your task.")
	}
	return a.attempt.caller.Authorize()
}

// checkPath refuses a path outside the expert, or among its saved tests. It does not look at the file, so it cannot tell of it.
func (a *Assignment) checkPath(name string) error {
	unit, _ := skills.UnitOf(name + "/file") // name may be the Unit's own folder
	switch {
	case !fs.ValidPath(name) || !slices.Contains(a.attempt.expert.Profile.Units(), unit):
		return refusal.New(refusal.ForbiddenPath, "%.200q is not in this expert's folder or in one of its Skills. Keep to those.", name)
	case suite.Holds(name):
		return refusal.New(refusal.ForbiddenPath, "The saved tests cannot be read or changed here. Your task holds all that you may know of them.")
	}
	return nil
}

// Read shows the improver the files under paths, or all of the expert's if there are none.
func (a *Assignment) Read(_ context.Context, handle string, paths []string, _ experts.Revisions) (experts.Reading, error) {
	if err := a.authorize(handle); err != nil {
		return experts.Reading{}, err
	}
	expert, names := a.attempt.expert, slices.DeleteFunc(slices.Sorted(maps.Keys(a.files)), suite.Holds)
	selected := map[string]bool{}
	for _, root := range paths {
		root = path.Clean(root)
		if err := a.checkPath(root); err != nil {
			return experts.Reading{}, err
		}
		found := false
		for _, name := range names {
			if strings.HasPrefix(name+"/", root+"/") {
				selected[name], found = true, true
			}
		}
		if !found {
			return experts.Reading{}, refusal.New(refusal.NotFound, "There is no %s. Read without paths to see which files there are.", root)
		}
	}
	reading := experts.Reading{At: experts.Revisions{Local: expert.Revision, Builtin: a.attempt.improver.Expert.Revision}, Labels: expert.Labels}
	for _, name := range names {
		unit, _ := skills.UnitOf(name)
		if _, inProfile := unit.Profile(); selected[name] || len(paths) == 0 {
			reading.Files = append(reading.Files, experts.NewEntry(a.view.FS, name, selected[name] || inProfile || name == string(unit)+"/SKILL.md"))
		}
	}
	return reading, nil
}

// editable says, a line each, what a patch may touch.
func (a *Assignment) editable() (lines []string) {
	profile := a.attempt.expert.Profile
	for _, name := range profile.Instructions {
		if file := path.Join(string(skills.ProfileUnit(profile.Name)), name); !suite.Holds(file) {
			lines = append(lines, file)
		}
	}
	for _, name := range profile.Skills {
		if len(a.view.Pack.Users(name)) == 1 {
			lines = append(lines, "the Markdown files of "+string(skills.SkillUnit(name)))
		}
	}
	return lines
}

// Revise makes the patch this round's edit, in place of an earlier one. It is against
// what Read shows, which never changes, and it is neither shown nor committed.
func (a *Assignment) Revise(ctx context.Context, handle, patch string, expected gitops.Revision) (task.Outcome, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.authorize(handle); err != nil {
		return task.Outcome{}, err
	}
	revision := a.attempt.expert.Revision
	if expected != "" && expected != revision {
		return task.Outcome{}, gitops.Conflict(revision, expected)
	}
	p, err := a.propose(ctx, patch)
	if refusal.Is(err, refusal.Failed) {
		// A fault may quote the host's paths, which the improver must not learn.
		a.attempt.service.evaluator.Log.Error().Err(err).Msg("a call of the improver failed")
		err = refusal.New(refusal.Failed, "amux could not do that, through no fault of the request. Stop.")
	}
	if err != nil {
		return task.Outcome{}, err
	}
	a.edit = &candidate{proposal: p, patch: patch}
	return task.Outcome{OK: true, Code: "submitted", Handle: a.handle, Revision: revision}, nil
}

func (a *Assignment) propose(ctx context.Context, patch string) (*change.Proposal, error) {
	expert := a.attempt.expert
	edit := change.Edit{
		Operation: turn.Edit, Target: expert.Ref, Author: experts.AgentReader(nil).Child(expert.Labels),
		Change: gitops.Change{Base: expert.Revision, Target: expert.Ref.Name, Patch: patch, CheckPath: a.checkPath},
	}
	if a.brief.best.proposal != nil {
		edit.Change.Put = a.files
	}
	p, err := a.attempt.service.evaluator.Pipeline.Propose(ctx, a.attempt.caller, a.attempt.base, func(context.Context, change.Base) (change.Edit, error) { return edit, nil })
	switch {
	case err != nil:
		return nil, err
	case !p.WordsOnly():
		return nil, refusal.New(refusal.ForbiddenPath, "A patch may add no script and nothing like a secret, and may change only: %s.", strings.Join(a.editable(), ", "))
	case p.Preview.Tree == a.view.Tree || slices.ContainsFunc(a.brief.rejected, func(c *candidate) bool { return c.proposal.Preview.Tree == p.Preview.Tree }):
		return nil, refusal.New(refusal.NoChange, "That very version has been tried. Send a different edit, or stop.")
	}
	return p, checkCopying(p.Result, a.attempt.suite.Cases)
}
