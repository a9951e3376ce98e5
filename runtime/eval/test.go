package eval

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/suite"
)

// DefaultRuns is how often each case runs, unless TestOptions say otherwise.
const DefaultRuns = 2

// TestOptions say which saved tests to run, and how.
type TestOptions struct {
	Expert skills.Ref
	// From is a Pack whose version of Expert is raced against the published one.
	From    skills.Files
	Runs    int // of each case, outside a race
	MaxRuns int // in all; zero is the default
	// Only, if set, picks the cases whose id or source holds it.
	Only string
	// List asks only which cases would run.
	List bool
}

// Test runs an expert's saved tests, and tells the owner the report. If ctx ends meanwhile, the report
// holds the cases that were decided by then. Runs that may have effects, or are many, need a plan.
func (e *Evaluator) Test(ctx context.Context, owner Asker, request TestOptions) error {
	if err := owner.Caller().Authorize(); err != nil {
		return err
	}
	versions, err := e.versions(ctx, owner.Caller(), request)
	if err != nil {
		return err
	}
	t := e.newTest(ctx, owner, request, versions...)
	if err := t.refuseEmptyPick(); err != nil {
		return err
	}
	if request.List {
		return owner.Tell(ctx, t.report(listCases(t.cases)))
	}
	again := func(ctx context.Context, call *approval.Call) error { return e.Test(ctx, call, request) }
	if allowed, err := t.allowed(ctx, owner, consent.Change{Target: request.Expert}, again); !allowed {
		return err
	}
	return owner.Tell(ctx, t.run(ctx))
}

// versions returns the published expert and then the one in request.From, of those that there are.
func (e *Evaluator) versions(ctx context.Context, caller turn.Caller, request TestOptions) ([]*gitops.Snapshot, error) {
	published, err := experts.Visible(ctx, e.Library, caller, request.Expert)
	if request.From == nil || err != nil && !refusal.Is(err, refusal.NotFound) {
		return []*gitops.Snapshot{published}, err
	}
	changed, err := snapshotOf(request.From, request.Expert)
	if published == nil {
		return []*gitops.Snapshot{changed}, err
	}
	return []*gitops.Snapshot{published, changed}, err
}

// snapshotOf freezes an expert of a Pack that is not in the library.
func snapshotOf(files skills.Files, ref skills.Ref) (*gitops.Snapshot, error) {
	fsys := files.FS()
	pack, report := skills.Load(fsys)
	if !report.OK() {
		refused := refusal.New(refusal.ContractViolation, "That Pack fails the Contract, so nothing was run.")
		refused.Findings = report.Findings
		return nil, refused
	}
	profile, ok := pack.Profile(ref.Name)
	if !ok {
		return nil, refusal.New(refusal.NotFound, "That Pack has no %s/. Name an expert that it has.", skills.ProfileUnit(ref.Name))
	}
	snapshot := &gitops.Snapshot{Ref: ref, Profile: profile, Labels: pack.Labelling().Of(profile.Units()...), FS: fsys}
	for _, name := range profile.Skills {
		skill, _ := pack.Skill(name) // the Contract holds
		snapshot.Skills = append(snapshot.Skills, skill)
	}
	return snapshot, nil
}

// A test is one use of a suite: on one version, or as a race between two.
type test struct {
	target    skills.Ref
	repeats   int
	snapshots []*gitops.Snapshot // the baseline first
	cases     []suite.Case
	only      string
	leftOut   int // cases that can run, and that only did not pick
	warnings  []skills.Warning
	badSuites []string // of the version under test

	runner   *runner
	versions []*version // set by prepare, unless no case can run
}

func (e *Evaluator) newTest(ctx context.Context, owner Asker, request TestOptions, snapshots ...*gitops.Snapshot) *test {
	t := &test{
		target: request.Expert, repeats: cmp.Or(request.Runs, DefaultRuns), snapshots: snapshots, only: request.Only,
	}
	tested := snapshots[len(snapshots)-1]
	own := suite.Read(tested.FS, tested.Profile.Units()...)
	t.cases, t.warnings, t.badSuites = own.Cases, own.Warnings, own.Unreadable()
	if t.raced() {
		old := suite.Read(snapshots[0].FS, snapshots[0].Profile.Units()...)
		var weakened []suite.Case
		t.cases, weakened = suite.Compare(old.Cases, own.Cases)
		// A suite that only the old version cannot read fails nothing, or no change could mend it and pass.
		for _, warning := range old.Warnings {
			if !slices.Contains(t.badSuites, warning.Path) {
				warning.Message = "in the old version, " + warning.Message
				t.warnings = append(t.warnings, warning)
			}
		}
		t.warnings = append(t.warnings, change.Weakened(weakened)...)
	}
	ready := len(suite.Ready(t.cases))
	t.cases = slices.DeleteFunc(t.cases, func(c suite.Case) bool {
		return !strings.Contains(c.ID, t.only) && !strings.Contains(c.Source, t.only)
	})
	t.leftOut, t.warnings = ready-len(suite.Ready(t.cases)), append(t.warnings, suite.Unchecked(t.cases)...)
	t.runner = newRunner(e, owner.Caller(), limitFor(request.MaxRuns, t.cases))
	t.runner.progress = func(p turn.TestProgress) {
		if p.Done < p.Cases { // otherwise the report follows
			e.tellProgress(ctx, owner, p)
		}
	}
	return t
}

// refuseEmptyPick keeps a misspelled --only from passing, as a test of nothing would.
func (t *test) refuseEmptyPick() error {
	if t.only == "" || len(t.cases)+len(t.badSuites) > 0 {
		return nil
	}
	return refusal.New(refusal.NotFound,
		"No case of %s has %.80q in its id or its source, so nothing was run. `amux test %[1]s --list` shows them.", t.target, t.only)
}

func (t *test) raced() bool { return len(t.snapshots) == 2 }

// prepare decides how the test will run, and says whether the owner must confirm that.
func (t *test) prepare(ctx context.Context) (plan turn.Plan, ask bool, err error) {
	ready := len(suite.Ready(t.cases))
	if ready == 0 {
		return plan, false, nil
	}
	for _, snapshot := range t.snapshots {
		version, err := t.runner.prepare(ctx, snapshot, t.cases)
		if err != nil {
			return plan, false, err
		}
		t.versions = append(t.versions, version)
	}
	first, most := ready*t.repeats, ready*t.repeats
	if t.raced() {
		first, most = ready*2*openingPairs, ready*2*maxPairs
	}
	plan, effects := t.runner.plan(t.cases, most, t.versions...)
	plan.Command, plan.Preview.Target, plan.Unpublished = "/test", t.target, t.snapshots[len(t.snapshots)-1].Revision == ""
	ask = t.runner.estimate(ctx, &plan, first, effects)
	return plan, ask, nil
}

// allowed prepares the test, and reports whether it may run now. again repeats its command once the plan is confirmed.
func (t *test) allowed(
	ctx context.Context, owner Asker, tested consent.Change, again func(context.Context, *approval.Call) error,
) (bool, error) {
	plan, ask, err := t.prepare(ctx)
	if err != nil || !ask {
		return err == nil, err
	}
	return owner.ConfirmPlan(ctx, approval.Plan{Post: plan, Change: tested, Digests: []string{t.snapshots[0].Digest}, Again: again})
}

// run makes the runs, and keeps their result.
func (t *test) run(ctx context.Context) turn.TestReport {
	report := t.report(t.decide(ctx))
	if report.Runs == 0 {
		return report
	}
	ctx = context.WithoutCancel(ctx) // a test that was stopped has results too
	var err error
	report.Diff, err = t.diff(ctx)
	return withUnkept(report, errors.Join(err, t.runner.evaluator.Results().keep(ctx, report, t.snapshots...)))
}

// diff leads from the old version of a race to the new one.
func (t *test) diff(ctx context.Context) (_ string, err error) {
	if !t.raced() {
		return "", nil
	}
	var files [2]skills.Files
	for i, snapshot := range t.snapshots {
		if files[i], err = skills.ReadUnits(snapshot.FS, snapshot.Profile.Units()...); err != nil {
			return "", err
		}
	}
	return t.runner.evaluator.Library.Differ().Files(ctx, files[0], files[1])
}

func (t *test) decide(ctx context.Context) []turn.CaseResult {
	switch {
	case len(t.versions) == 0:
		return listCases(t.cases)
	case t.raced():
		return t.runner.Race(ctx, t.versions[0], t.versions[1], t.cases)
	}
	return t.runner.Run(ctx, t.versions[0], t.cases, t.repeats)
}

func (t *test) report(results []turn.CaseResult) turn.TestReport {
	report := t.runner.report(t.target, t.snapshots[0].Revision, results)
	report.Raced, report.Warnings = t.raced(), append(report.Warnings, t.warnings...)
	report.BadSuites, report.LeftOut = append(report.BadSuites, t.badSuites...), t.leftOut
	return report
}
