package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/authoring"
	"amux/runtime/internal/launch"
	"amux/runtime/internal/panics"
	"amux/runtime/turn"
	"amux/skills"
)

// Run begins a Task and waits for it: to its end for a person, and a while for an agent.
func (r *Runner) Run(ctx context.Context, caller turn.Caller, request Request) (Result, error) {
	if err := caller.Live(); err != nil {
		return Result{}, err
	}
	if err := checkPrompt(request.Prompt); err != nil {
		return Result{}, err
	}
	setUp := r.plain
	if request.Expert == authoring.AuthorChild || !request.Target.IsZero() {
		setUp = r.child
	}
	t := newTask(caller)
	if err := setUp(ctx, caller, request, t); refusal.Is(err, refusal.NoAgent) {
		t.work = func(context.Context) Result {
			return Result{Status: turn.Failed, Reason: err.Error(), Outcome: t.outcome(false)}
		}
	} else if err != nil {
		return Result{}, err
	}
	if err := r.begin(caller, t); err != nil {
		return Result{}, err
	}
	return t.await(ctx, caller), nil
}

// plain sets t up to run an expert.
func (r *Runner) plain(ctx context.Context, caller turn.Caller, request Request, t *task) error {
	candidate := r.options.Editor.Candidate(caller)
	expert, err := r.find(ctx, caller, request.Expert, candidate)
	if err != nil {
		return err
	}
	var plan *authoring.ConfirmedPlan
	evaluated := candidate != nil && (expert == candidate.Changed || expert == candidate.Baseline)
	if evaluated {
		plan = candidate.Plan
	}
	wish, err := request.wish(caller, plan)
	if err != nil {
		return err
	}
	terms, err := r.options.Starter.Settle(ctx, caller, expert, wish)
	if err != nil {
		return err
	}
	t.Result.Revision, t.Result.Model, t.Result.Worker = expert.Revision, terms.Model, terms.Placement.Worker
	if evaluated {
		if err := permit(candidate, terms.Reach(), []string{request.Prompt}, expert); err != nil {
			return err
		}
		t.Result.Revision = cmp.Or(expert.Revision, candidate.Change.Base)
	}
	j := newJob(caller, expert, terms, request.Parameters).asking(request.Prompt)
	j.Task, j.transcript = t.Result.ID, request.Transcript
	t.work = func(ctx context.Context) Result {
		result, run := t.Result, r.execute(ctx, caller, j)
		result.Status, result.Reason, result.Output = run.Status, run.Reason, &run.Output
		return result
	}
	return nil
}

// find returns the expert that ref names, if the caller may run it.
func (r *Runner) find(ctx context.Context, caller turn.Caller, ref skills.Ref, candidate *authoring.Candidate) (*gitops.Snapshot, error) {
	switch {
	case candidate != nil && ref == candidate.Changed.Ref:
		return candidate.Changed, nil
	case candidate != nil && candidate.Plan != nil && ref == candidate.Baseline.Ref:
		return candidate.Baseline, nil
	case ref.Namespace.IsCandidate():
		return nil, errNoCandidate
	case !caller.IsOwner() && (caller.Agent == nil || !slices.Contains(caller.Agent.Delegates, ref)):
		return nil, refusal.New(refusal.NotAuthorized,
			"Outside an owner's turn, an expert may run only its delegates, %d levels deep at most. Answer without %s.", launch.MaxDepth, ref)
	}
	view, err := r.options.Library.Current(ctx, ref.Namespace)
	if err != nil {
		return nil, err
	}
	return view.Snapshot(ref)
}

var errNoCandidate = refusal.New(refusal.NotFound, "There is no such candidate, or it has ended. The owner must ask again for another evaluation.")

// permit holds runs of a candidate's versions to its plan, or without one to read-only.
func permit(c *authoring.Candidate, reach skills.Permission, prompts []string, versions ...*gitops.Snapshot) error {
	switch {
	case c.Plan != nil:
		return c.Plan.Spend(prompts, versions...)
	case reach > skills.ReadOnly:
		return refusal.New(refusal.TestPlanRequired, "The agent on that worker may have effects, and the owner has confirmed no plan. Leave worker out.")
	}
	return nil
}

// A job is one prompt to one fresh process.
type job struct {
	launch.Order

	prompt     string
	timeout    time.Duration
	transcript bool
}

func newJob(caller turn.Caller, expert *gitops.Snapshot, terms launch.Terms, p Parameters) job {
	order := launch.Order{Terms: terms, Expert: expert, Session: caller.Session, Depth: 1, Isolated: p.Isolation == Worktree}
	if caller.Agent != nil {
		order.Depth += caller.Agent.Depth
		if !order.Isolated {
			order.Workspace = "" // only a person may set a Task to work in the real one
		}
	}
	return job{Order: order, timeout: p.timeout()}
}

// asking returns a new job that is like j.
func (j job) asking(prompt string) job {
	j.Task, j.prompt = newID(), prompt
	return j
}

// An execution is a job that has ended.
type execution struct {
	turn.Run

	// marks are the names of its own that its output may give away.
	marks []string
	// answered says that the agent ended its turn normally, if only in silence.
	answered bool
}

var errTimedOut = errors.New("it timed out")

// execute runs a job exactly once. Its time begins when it has a slot.
func (r *Runner) execute(ctx context.Context, caller turn.Caller, j job) (e execution) {
	slots := r.slots[j.Depth-1]
	err := slots.Acquire(ctx, 1)
	if err == nil {
		defer slots.Release(1)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, j.timeout, errTimedOut)
		defer cancel()
		err = panics.Catch(r.options.Log, func() error { return r.ask(ctx, caller, j, &e) })
	}
	e.answered = err == nil
	switch cause := context.Cause(ctx); {
	case err == nil && strings.TrimSpace(e.Output) == "":
		e.Status, e.Reason = turn.Failed, "It answered nothing."
	case err == nil:
		e.Status = turn.Succeeded
	case errors.Is(cause, errTimedOut):
		e.Status, e.Reason = turn.TimedOut, fmt.Sprintf("It had not finished after %v.", j.timeout)
	case cause != nil:
		e.Status, e.Reason = turn.Cancelled, whyCancelled(ctx)
	case refusal.Is(err, refusal.WorkerLost):
		e.Status, e.Reason = turn.Unknown, err.Error()
	default:
		e.Status, e.Reason = turn.Failed, err.Error()
	}
	return e
}

func whyCancelled(ctx context.Context) string {
	cause := context.Cause(ctx)
	if errors.Is(cause, context.Canceled) {
		cause = errTurnEnded
	}
	return fmt.Sprintf("It was cancelled, because %v.", cause)
}

func (r *Runner) ask(ctx context.Context, caller turn.Caller, j job, e *execution) error {
	process, err := r.options.Starter.Start(ctx, j.Order)
	if err != nil {
		return err
	}
	defer process.Close()
	e.marks = []string{process.Folder(), string(j.Task)}
	var transcript strings.Builder
	caller.Life, caller.Expert = ctx, j.Expert.Ref
	e.Output, err = process.Prompt(ctx, caller, j.prompt, func(u agent.Update) {
		if !j.transcript {
			return
		}
		if u.Tool != "" {
			fmt.Fprintf(&transcript, "\n[tool: %s]\n", u.Tool)
		}
		transcript.WriteString(u.Text)
	})
	if j.transcript && strings.TrimSpace(e.Output) != "" {
		e.Output = transcript.String()
	}
	return err
}
