// Package task runs experts. A Starter turns a frozen expert into an agent with a credential, an Executor
// gives one prompt to one fresh agent, and a Runner records, awaits and stops the Tasks that callers ask for.
package task

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
)

const (
	// maxWait is how long a call waits for its Task. Agents give up on a tool after a minute.
	maxWait = 40 * time.Second
	// maxUnfinished is how many Tasks one Session may have running or waiting to.
	maxUnfinished = 256
)

// Options are what a Runner is made of.
type Options struct {
	Catalog   *experts.Catalog
	Pipeline  *change.Pipeline
	Approvals *approval.Sessions
	Store     *state.Store
	Starter   *Starter
	Executor  *Executor
	Log       zerolog.Logger
}

// A Runner holds the Tasks of one process.
type Runner struct {
	options Options

	mu          sync.Mutex
	closed      bool
	tasks       map[turn.TaskID]*running
	assignments map[turn.TaskID]*Assignment
	running     sync.WaitGroup
}

// NewRunner returns a Runner with no Task. The caller must Close it.
func NewRunner(options Options) *Runner {
	return &Runner{options: options, tasks: map[turn.TaskID]*running{}, assignments: map[turn.TaskID]*Assignment{}}
}

// A record is what is stored of a Task, as JSON.
type record struct {
	Session turn.SessionID `json:"session"`
	Parent  turn.TaskID    `json:"parent,omitempty"`
	Sender  string         `json:"sender"`
	// Member says that it was begun without an owner's access. No turn that lacks that may read any other.
	Member bool   `json:"member,omitempty"`
	Result Result `json:"result"`
}

func (r record) belongsTo(caller turn.Caller) bool {
	return r.Session == caller.Session && r.Parent == caller.Task() && (caller.IsOwner() || r.Sender == caller.Sender.ID) &&
		(r.Member || caller.HasOwnerAccess())
}

// A running is a Task that has not ended. Once it has begun, only final is written.
type running struct {
	record
	work func(context.Context) Result

	// endsWithTurn says that it ends with the turn that began it. Otherwise a later turn may collect it.
	endsWithTurn bool
	// posts says that it has something to tell the chat, so that the turn waits for it.
	posts bool
	// outcome is nil unless it is the author child. finished says that it ended normally.
	outcome func(finished bool) *Outcome

	turn   turn.ID
	cancel context.CancelCauseFunc
	done   chan struct{}
	final  Result // set before done closes
}

func newTask(caller turn.Caller) *running {
	return &running{
		record: record{
			Session: caller.Session, Parent: caller.Task(), Sender: caller.Sender.ID, Member: !caller.HasOwnerAccess(),
			Result: Result{ID: NewID(), Status: turn.Running},
		},
		endsWithTurn: caller.Agent == nil || caller.Task() != "", turn: caller.Turn, done: make(chan struct{}),
	}
}

// Report runs work as a Task that posts to the chat, so that the turn waits for it. It answers as Run does.
func (r *Runner) Report(ctx context.Context, caller turn.Caller, work func(context.Context) Result) (Result, error) {
	t := newTask(caller)
	t.posts, t.work = true, work
	if err := r.begin(caller, t); err != nil {
		return Result{}, err
	}
	return t.await(ctx, caller), nil
}

// begin records t and starts its work. The record comes first, so that a Task
// which may have done anything is never forgotten.
func (r *Runner) begin(caller turn.Caller, t *running) error {
	life := caller.Life
	if !t.endsWithTurn {
		life = context.WithoutCancel(life)
	}
	life, t.cancel = context.WithCancelCause(life)
	if err := r.admit(caller, t); err != nil {
		t.cancel(nil)
		return err
	}
	finish := func() {
		t.cancel(nil)
		r.mu.Lock()
		delete(r.tasks, t.Result.ID)
		r.mu.Unlock()
		close(t.done)
		r.running.Done()
	}
	if err := r.options.Store.Tasks().Save(life, t.Result.ID, t.record); err != nil {
		finish()
		return err
	}
	go func() {
		defer finish()
		ended := t.record
		if err := CatchPanic(r.options.Log, func() error { ended.Result = t.work(life); return nil }); err != nil {
			ended.Result.Status, ended.Result.Reason = turn.Failed, err.Error()
		}
		ended.Result.ID = t.Result.ID
		t.final = ended.Result
		if err := r.options.Store.Tasks().Save(context.WithoutCancel(life), t.Result.ID, ended); err != nil {
			r.options.Log.Error().Err(err).Msg("could not store a Task's result")
		}
	}()
	return nil
}

func (r *Runner) admit(caller turn.Caller, t *running) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Under the lock, either the turn is live or EndTurn is still to come.
	if err := caller.Live(); err != nil {
		return err
	}
	if r.closed {
		return errShutdown
	}
	unfinished := 0
	for _, other := range r.tasks {
		if other.Session == t.Session {
			unfinished++
		}
	}
	if unfinished >= maxUnfinished {
		return refusal.New(refusal.TooLarge,
			"This Session already has %d Tasks that have not ended. Wait for some with task_wait.", unfinished)
	}
	r.tasks[t.Result.ID] = t
	r.running.Add(1)
	return nil
}

// await returns t's result, or that it is running if that takes too long for an agent's call.
func (t *running) await(ctx context.Context, caller turn.Caller) Result {
	if caller.Agent == nil {
		<-t.done // it ends with the caller's turn
		return t.final
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	select {
	case <-t.done:
		return t.final
	case <-ctx.Done():
		return t.Result
	}
}

func (r *Runner) lookup(id turn.TaskID) *running {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tasks[id]
}

// Wait answers as the call that began the Task did. It never starts anything.
func (r *Runner) Wait(ctx context.Context, caller turn.Caller, id turn.TaskID) (Result, error) {
	if err := caller.Live(); err != nil {
		return Result{}, err
	}
	if t := r.lookup(id); t != nil && t.belongsTo(caller) {
		return t.await(ctx, caller), nil
	}
	var stored record
	if found, err := r.options.Store.Tasks().Load(ctx, id, &stored); err != nil {
		return Result{}, err
	} else if !found || !stored.belongsTo(caller) {
		return Result{}, refusal.New(refusal.NotFound,
			"You began no Task %q in this Session. Copy task_id from the call that began it.", id)
	}
	if stored.Result.Status == turn.Running { // only this process holds the Session, and it is not running the Task
		stored.Result.Status = turn.Unknown
		stored.Result.Reason = "amux ended while it ran, so it may have done all, some or none of its work. It will not run again unasked."
	}
	return stored.Result, nil
}

var (
	errStopped  = errors.New("it was stopped")
	errShutdown = errors.New("amux was shut down")
)

// EndTurn is called once a turn's agent has answered. If it failed or was
// stopped, so are its Tasks. Otherwise this waits for those that have yet to
// post, unless ctx ends first.
func (r *Runner) EndTurn(ctx context.Context, id turn.ID, normally bool) {
	began := r.matching(func(t *running) bool { return t.turn == id })
	stop := func() {
		for _, t := range began {
			t.cancel(errTurnEnded)
		}
	}
	if !normally {
		stop()
	}
	defer context.AfterFunc(ctx, stop)()
	for _, t := range began {
		if t.posts || !normally {
			<-t.done
		}
	}
}

// Stop cancels a Session's Tasks, and returns how many there were.
func (r *Runner) Stop(session turn.SessionID) int {
	tasks := r.matching(func(t *running) bool { return t.Session == session })
	for _, t := range tasks {
		t.cancel(errStopped)
	}
	return len(tasks)
}

// Busy reports whether a Session has a Task that has not ended.
func (r *Runner) Busy(session turn.SessionID) bool {
	return len(r.matching(func(t *running) bool { return t.Session == session })) > 0
}

func (r *Runner) matching(match func(*running) bool) (tasks []*running) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.tasks {
		if match(t) {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// Close cancels every Task, and waits for their processes to end.
func (r *Runner) Close() {
	r.mu.Lock()
	r.closed = true
	for _, t := range r.tasks {
		t.cancel(errShutdown)
	}
	r.mu.Unlock()
	r.running.Wait()
}
