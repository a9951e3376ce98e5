package eval

import (
	"context"
	"fmt"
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

// An improverSource is the task.Source of one improver: the best version so far, less its saved tests.
type improverSource struct {
	attempt *attempt
	brief   brief
	view    *gitops.View // of the best version
	files   skills.Files // the expert's, in view; the saved tests too

	mu   sync.Mutex // one call at a time
	edit *candidate // the last that was accepted
}

func newImproverSource(a *attempt, b brief) (_ *improverSource, err error) {
	source := &improverSource{attempt: a, brief: b, view: a.base}
	if b.best.proposal != nil {
		source.view = b.best.proposal.Result.After
	}
	source.files, err = skills.ReadUnits(source.view.FS, a.expert.Profile.Units()...)
	return source, err
}

func (s *improverSource) submitted() *candidate {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.edit
}

// checkPath refuses a path outside the expert, or among its saved tests.
// It does not look at the file, so it cannot tell of it.
func (s *improverSource) checkPath(name string) error {
	unit, _ := skills.UnitOf(name + "/file") // name may be the Unit's own folder
	switch {
	case !fs.ValidPath(name) || !slices.Contains(s.attempt.expert.Profile.Units(), unit):
		return refusal.New(refusal.ForbiddenPath,
			"%.200q is not in this expert's folder or in one of its Skills. Keep to those.", name)
	case suite.Holds(name):
		return refusal.New(refusal.ForbiddenPath,
			"The saved tests cannot be read or changed here. Your task holds all that you may know of them.")
	}
	return nil
}

// Read shows the improver the files under paths, or all of the expert's if there are none.
func (s *improverSource) Read(_ context.Context, paths []string, _ experts.Revisions) (experts.Reading, error) {
	expert, names := s.attempt.expert, slices.DeleteFunc(slices.Sorted(maps.Keys(s.files)), suite.Holds)
	selected := map[string]bool{}
	var missing []string
	for _, root := range paths {
		root = path.Clean(root)
		found := false
		for _, name := range names {
			if strings.HasPrefix(name+"/", root+"/") {
				selected[name], found = true, true
			}
		}
		if !found {
			missing = append(missing, root)
		}
	}
	if len(selected) == 0 && len(missing) > 0 {
		return experts.Reading{}, experts.NoneFound(missing)
	}
	reading := experts.Reading{
		At: experts.Revisions{Local: expert.Revision, Builtin: s.attempt.improver.Expert.Revision}, Labels: expert.Labels,
		Missing: missing,
	}
	for _, name := range names {
		unit, _ := skills.UnitOf(name)
		if _, inProfile := unit.Profile(); selected[name] || len(paths) == 0 {
			withContent := selected[name] || inProfile || name == string(unit)+"/SKILL.md"
			reading.Files = append(reading.Files, experts.NewEntry(s.view.FS, name, withContent))
		}
	}
	return reading, nil
}

// editable says, a line each, what a patch may touch.
func (s *improverSource) editable() (lines []string) {
	profile := s.attempt.expert.Profile
	for _, name := range profile.Instructions {
		if file := path.Join(string(skills.ProfileUnit(profile.Name)), name); !suite.Holds(file) {
			lines = append(lines, file)
		}
	}
	for _, name := range profile.Skills {
		if len(s.view.Pack.Users(name)) == 1 {
			lines = append(lines, "the Markdown files of "+string(skills.SkillUnit(name)))
		}
	}
	return lines
}

// Revise makes the patch this round's edit, in place of an earlier one. It is against
// what Read shows, which never changes, and it is neither shown nor committed.
func (s *improverSource) Revise(ctx context.Context, patch string, expected gitops.Revision) (task.Outcome, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	revision := s.attempt.expert.Revision
	if expected != "" && expected != revision {
		return task.Outcome{}, gitops.Conflict(revision, expected)
	}
	p, err := s.propose(ctx, patch)
	if err != nil {
		return task.Outcome{}, err
	}
	s.edit = &candidate{proposal: p, patch: patch}
	return task.Outcome{OK: true, Code: "submitted", Revision: revision}, nil
}

func (s *improverSource) propose(ctx context.Context, patch string) (*change.Proposal, error) {
	expert := s.attempt.expert
	edit := change.Edit{
		Operation: turn.Edit, Target: expert.Ref, Author: experts.AgentReader(nil).Child(expert.Labels),
		Change: gitops.Change{Base: expert.Revision, Target: expert.Ref.Name, Patch: patch, CheckPath: s.checkPath},
	}
	if s.brief.best.proposal != nil {
		edit.Change.Put = s.files
	}
	write := func(context.Context, change.Base) (change.Edit, error) { return edit, nil }
	p, err := s.attempt.evaluator.Pipeline.Propose(ctx, s.attempt.owner.Caller(), s.attempt.base, write)
	sameTree := func(c *candidate) bool { return c.proposal.Preview.Tree == p.Preview.Tree }
	switch {
	case err != nil:
		return nil, err
	case !p.WordsOnly():
		return nil, refusal.New(refusal.ForbiddenPath,
			"A patch may add no script and nothing like a secret, and may change only: %s.", strings.Join(s.editable(), ", "))
	case p.Preview.Tree == s.view.Tree || slices.ContainsFunc(s.brief.rejected, sameTree):
		return nil, refusal.New(refusal.NoChange, "That very version has been tried. Send a different edit, or stop.")
	}
	return p, checkCopying(p.Result, s.attempt.suite.Cases)
}

// What an improver is told is bounded, so that it fits a model's context beside the expert.
const (
	maxShown = 40     // failing cases
	maxTold  = 60_000 // characters of all those cases together
	maxPart  = 4000   // characters of one text
)

// improverPrompt tells an improver the training cases that fail, the edits that were rejected, and what it may change.
func improverPrompt(b brief, editable []string, handle string) string {
	var failing []int
	for i, result := range b.best.results {
		if result.Runs.First(turn.CaseFailed) != nil {
			failing = append(failing, i)
		}
	}
	shown := failing[:min(maxShown, len(failing))]

	text := newFencedPrompt()
	part := func(name, body string, room int) {
		if body != "" {
			text.Quote(name, clipTo(body, room))
		}
	}
	fmt.Fprintf(text, "The expert passes %d of %d training runs. It fails %d cases, of which %d follow.\n",
		b.best.passed(), runsPerCase*len(b.training), len(failing), len(shown))
	for n, i := range shown {
		const partsPerCase = 4
		c, run, room := b.training[i], b.best.results[i].Runs.First(turn.CaseFailed), min(maxPart, maxTold/partsPerCase/len(shown))
		var wanted []string
		for _, check := range run.Checks {
			if !check.Passed {
				wanted = append(wanted, check.Name)
			}
		}
		part(fmt.Sprint("CASE ", n+1), c.Question(), room)
		part(fmt.Sprint("WANTED ", n+1), strings.Join(append(wanted, c.Sentences()...), "\n"), room)
		part(fmt.Sprint("ANSWER ", n+1), run.Answer, room)
		part(fmt.Sprint("GRADER ", n+1), run.Evidence, room)
	}
	for n, edit := range b.rejected {
		fmt.Fprintf(text, "\nThis edit was rejected, with %d runs passed. It is not in the files.", edit.passed())
		part(fmt.Sprint("REJECTED EDIT ", n+1), edit.patch, maxPart)
	}
	fmt.Fprintf(text, "\nYou may change only:\n- %s\n\nhandle: %s", strings.Join(editable, "\n- "), handle)
	return text.String()
}
