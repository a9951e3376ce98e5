package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/turn"
	"amux/skills"
)

// DefaultTimeout is how long a job may take unless it says otherwise.
const DefaultTimeout = 10 * time.Minute

// JobOptions say how a job runs. The zero value is an empty folder and DefaultTimeout.
type JobOptions struct {
	Timeout  time.Duration
	Isolated bool // it works in a throw-away copy of the Session's workspace
	// Transcript adds a line to the output for each tool that the expert uses.
	Transcript bool
}

// A Job is one prompt to one fresh process.
type Job struct {
	Launch
	// NeedsAll says that its answer is evidence, and so it fails if it lacks a server or a secret of its expert's.
	NeedsAll bool
	// filesTo is where the files go that it sends. The zero value shows them to nobody.
	filesTo taskOutlet
	// ReadWritten asks for what it changes in its workspace, which must be its own.
	ReadWritten bool

	prompt  string
	options JobOptions
}

// NewJob returns a Job with no prompt yet, one level below the caller.
func NewJob(caller turn.Caller, expert *gitops.Snapshot, resolved Resolved, options JobOptions) Job {
	launch := Launch{Resolved: resolved, Expert: expert, Session: caller.Session, Depth: 1, Isolated: options.Isolated}
	if caller.Agent != nil {
		launch.Depth += caller.Agent.Depth
		if !launch.Isolated {
			launch.Workspace = "" // only a person may have a Task work in the real one
		}
	}
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	return Job{Launch: launch, options: options}
}

// Asking returns a copy of j that has this prompt and a new Task id.
func (j Job) Asking(prompt string) Job {
	j.Task, j.prompt = NewID(), prompt
	return j
}

// NewID returns an id that no other Task has.
func NewID() turn.TaskID { return turn.TaskID(uuid.NewString()) }

// MaxPrompt is the longest prompt of a Job, in bytes.
const MaxPrompt = 1 << 20

// CheckPrompt refuses a prompt that is empty or too long.
func CheckPrompt(prompt string) error {
	if strings.TrimSpace(prompt) == "" {
		return refusal.New(refusal.InvalidRequest, "The prompt is empty. Say what the expert should do.")
	}
	if len(prompt) > MaxPrompt {
		return refusal.New(refusal.TooLarge, "A prompt holds %d MiB at most. Put longer material in the workspace.", MaxPrompt>>20)
	}
	return nil
}

// A JobResult is what became of a Job.
type JobResult struct {
	turn.Run

	Usage agent.Usage
	// Tools names the tools that it called, in order, each with the files that it named.
	Tools []string
	// Final is the part of the output after its last tool call, and Skills are those that it loaded.
	Final  string
	Skills []skills.Name
	// Written is set if the Job asked for it.
	Written agent.Written
	// Identifiers are its folder and its id, which would tell its output from another's.
	Identifiers []string
	// Finished says that the agent ended its turn normally, even if it said nothing.
	Finished bool
	// Lacks are what it went without, or a Task that it started did.
	Lacks turn.Lacks
	// Unfit says that a Job which NeedsAll lacked something from the start, so its prompt was never sent.
	Unfit bool
}

// An Executor runs Jobs. It is safe for concurrent use.
type Executor struct {
	starter *Starter
	limit   int
	// Each depth has its own slots, so that Jobs which wait for their children cannot starve them.
	slots [MaxDepth]*semaphore.Weighted
}

// NewExecutor returns an Executor that runs at most limit Jobs at once at each depth.
func NewExecutor(starter *Starter, limit int) *Executor {
	x := &Executor{starter: starter, limit: limit}
	for depth := range x.slots {
		x.slots[depth] = semaphore.NewWeighted(int64(limit))
	}
	return x
}

// Limit is how many Jobs run at once at each depth.
func (x *Executor) Limit() int { return x.limit }

var errTimedOut = errors.New("it timed out")

// Run runs a Job exactly once. Its time begins when it gets a slot.
func (x *Executor) Run(ctx context.Context, caller turn.Caller, j Job) (r JobResult) {
	ctx, lacked := turn.WithLackLog(ctx)
	slots := x.slots[j.Depth-1]
	err := slots.Acquire(ctx, 1)
	if err == nil {
		defer slots.Release(1)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, j.options.Timeout, errTimedOut)
		defer cancel()
		err = CatchPanic(x.starter.Log, func() error { return x.ask(ctx, caller, j, &r) })
	}
	r.Finished, r.Lacks = err == nil && !r.Unfit, lacked.Lacks()
	switch cause := context.Cause(ctx); {
	case j.NeedsAll && len(r.Lacks) > 0:
		r.Status, r.Reason = turn.Failed, fmt.Sprintf("It lacked %v.", r.Lacks)
	case err == nil && strings.TrimSpace(r.Output) == "":
		r.Status, r.Reason = turn.Failed, "It answered nothing."
	case err == nil:
		r.Status = turn.Succeeded
	case errors.Is(cause, errTimedOut):
		r.Status, r.Reason = turn.TimedOut, fmt.Sprintf("It had not finished after %v.", j.options.Timeout)
	case cause != nil:
		r.Status, r.Reason = turn.Cancelled, WhyCancelled(ctx)
	case refusal.Is(err, refusal.WorkerLost):
		r.Status, r.Reason = turn.Unknown, err.Error()
	default:
		r.Status, r.Reason = turn.Failed, err.Error()
	}
	return r
}

// errTurnEnded is the cause of a cancellation that names no other.
var errTurnEnded = errors.New("the turn that began it ended")

// WhyCancelled says in a sentence why ctx has ended.
func WhyCancelled(ctx context.Context) string {
	cause := context.Cause(ctx)
	if errors.Is(cause, context.Canceled) {
		cause = errTurnEnded
	}
	return fmt.Sprintf("It was cancelled, because %v.", cause)
}

func (x *Executor) ask(ctx context.Context, caller turn.Caller, j Job, r *JobResult) error {
	process, err := x.starter.Start(ctx, j.Launch)
	if err != nil {
		return err
	}
	defer process.Close()
	r.Identifiers = []string{process.Folder(), string(j.Task)}
	for _, lack := range lacksOf(process, j.Placement.Worker) {
		turn.NoteLack(ctx, lack)
		r.Unfit = j.NeedsAll
	}
	if r.Unfit {
		return nil
	}
	var transcript strings.Builder
	caller.Life, caller.Expert, caller.Outlet = ctx, j.Expert.Ref, j.filesTo
	answer, err := process.Ask(ctx, caller, agent.Prompt{Text: j.prompt}, func(u agent.Update) {
		if u.LeftOut != nil && u.LeftOut.Offered == 0 {
			turn.NoteLack(ctx, lackedServer(*u.LeftOut))
		}
		if !j.options.Transcript {
			return
		}
		if u.Tool != "" {
			fmt.Fprintf(&transcript, "\n[tool: %s]\n", u.Tool)
		}
		transcript.WriteString(u.Text)
	})
	r.Output, r.Final, r.Skills, r.Usage = answer.Text, answer.Final, answer.Skills, answer.Usage
	r.Tools = strings.FieldsFunc(answer.Calls, func(c rune) bool { return c == '\n' })
	if j.options.Transcript && strings.TrimSpace(r.Output) != "" {
		r.Output = transcript.String()
	}
	if err == nil && j.ReadWritten {
		r.Written, err = process.Written(ctx)
	}
	return err
}

func lackedServer(p turn.ServerProblem) turn.Lack {
	why := cmp.Or(p.Failure, fmt.Sprintf("its tools are left out: %.300s", strings.Join(p.LeftOut, ", ")))
	return turn.Lack{Kind: turn.LackedServer, Name: p.Server, Reason: why}
}

// lacksOf returns what an agent was started without. A server that offers some of its tools is not lacking.
func lacksOf(process *Agent, worker string) (lacks turn.Lacks) {
	for _, p := range process.ServerProblems {
		if p.Offered == 0 {
			lacks = append(lacks, lackedServer(p))
		}
	}
	why := "it has no value; define it under secrets in config.yaml"
	if worker != "" {
		why += " on the worker " + worker
	}
	for _, name := range process.MissingSecrets() {
		lacks = append(lacks, turn.Lack{Kind: turn.LackedSecret, Name: name, Reason: why})
	}
	return lacks
}

// CatchPanic returns work's error. If work panics, it logs the stack and returns an
// error for the chat, which leaves out the panic's value as that could be anything.
func CatchPanic(log zerolog.Logger, work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			log.Error().Str("panic", fmt.Sprint(value)).Bytes("stack", debug.Stack()).Msg("recovered from a panic")
			err = refusal.New(refusal.Failed, "amux hit a bug and gave up on this. Its log has the details. You can try again.")
		}
	}()
	return work()
}
