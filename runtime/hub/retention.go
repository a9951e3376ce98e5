package hub

import (
	"context"
	"errors"
	"os"
	"time"

	"amux/runtime/state"
	"amux/runtime/task"
	"amux/runtime/turn"
)

// Retention removes the Sessions of a home that nobody has used for a long time.
type Retention struct {
	Home  string
	Store *state.Store
	// Forget removes what an agent kept for a Session.
	Forget func(session string) error
	// Shelve removes what an agent kept for a Session, except the folders that hold people's work, which it returns.
	Shelve func(ctx context.Context, session string) ([]turn.KeptWorkspace, error)
	// Keep is how long an unused Session is kept. Zero is for ever.
	Keep time.Duration
}

// RemoveUnused removes each such Session with all that is kept for it, and
// returns how many there were. A Session that any process holds is in use.
func (r Retention) RemoveUnused(ctx context.Context, now time.Time) (removed int, err error) {
	if r.Keep <= 0 {
		return 0, nil
	}
	cutoff := now.Add(-r.Keep)
	unused, err := r.Store.Sessions().Unused(ctx, cutoff)
	if err != nil {
		return 0, err
	}
	if err := os.MkdirAll(lockFolder(r.Home), 0o700); err != nil {
		return 0, err
	}
	var errs []error
	for _, id := range unused {
		if err := r.removeIfUnused(ctx, id, cutoff); err == nil {
			removed++
		} else if !errors.Is(err, errInUse) {
			errs = append(errs, err)
		}
	}
	_, err = r.RemoveWorkspaces(ctx, cutoff)
	errs = append(errs, err, r.Store.Sessions().PruneOrphans(ctx, cutoff), r.Store.Activity().Prune(ctx, cutoff))
	return removed, errors.Join(errs...)
}

// RemoveWorkspaces removes the workspaces whose Session or run had ended by cutoff, and returns how many there were.
func (r Retention) RemoveWorkspaces(ctx context.Context, cutoff time.Time) (removed int, _ error) {
	kept, err := r.Store.KeptWorkspaces().Before(ctx, cutoff)
	errs := []error{err, os.MkdirAll(lockFolder(r.Home), 0o700)}
	for _, id := range kept {
		lock, err := lockSession(r.Home, id)
		if err == nil {
			err = errors.Join(r.remove(ctx, id), lock.Close())
		}
		if err == nil {
			removed++
		} else if !errors.Is(err, errInUse) {
			errs = append(errs, err)
		}
	}
	return removed, errors.Join(errs...)
}

func (r Retention) removeIfUnused(ctx context.Context, id turn.SessionID, cutoff time.Time) error {
	lock, err := lockSession(r.Home, id)
	if err != nil {
		return err
	}
	defer lock.Close()
	if used, err := r.Store.Sessions().UsedSince(ctx, id, cutoff); err != nil {
		return err
	} else if used {
		return errInUse
	}
	return r.remove(ctx, id)
}

// remove deletes a Session whose lock the caller holds. Its record goes last, so
// that whatever a failure leaves behind is found again.
func (r Retention) remove(ctx context.Context, id turn.SessionID) error {
	if err := errors.Join(r.Forget(string(id)), os.Remove(lockPath(r.Home, id))); err != nil {
		return err
	}
	return errors.Join(r.Store.Sessions().Delete(ctx, id), r.Store.KeptWorkspaces().Delete(ctx, id))
}

// end deletes a Session that has just ended, except the folders that hold people's work, which it returns.
// They are recorded first, so that whatever a failure leaves behind is found again.
func (r Retention) end(ctx context.Context, id turn.SessionID) ([]turn.KeptWorkspace, error) {
	if err := errors.Join(r.Store.KeptWorkspaces().Add(ctx, id), r.Store.Sessions().Delete(ctx, id)); err != nil {
		return nil, err
	}
	kept, err := r.Shelve(ctx, string(id))
	if err != nil || len(kept) > 0 {
		return kept, errors.Join(err, os.Remove(lockPath(r.Home, id)))
	}
	return nil, r.remove(ctx, id)
}

// RunKeepingFiles runs a Task for a person. It keeps and returns the folders that a Session would leave.
func (h *Hub) RunKeepingFiles(
	ctx context.Context, caller turn.Caller, request task.Request,
) (task.Result, []turn.KeptWorkspace, error) {
	request.KeepAs = task.NewID()
	id := turn.SessionID(request.KeepAs) // its folder and its lock are those that a Session would have
	r := h.retention
	lock, err := lockSession(r.Home, id)
	if err != nil {
		return task.Result{}, nil, err
	}
	defer lock.Close()
	if err := r.Store.KeptWorkspaces().Add(ctx, id); err != nil { // in case this process is killed
		return task.Result{}, nil, err
	}
	result, err := h.options.Tasks.Run(ctx, caller, request)
	kept, endErr := r.end(context.WithoutCancel(ctx), id)
	if endErr != nil {
		h.options.Log.Warn().Err(endErr).Msg("could not clean up after a run")
	}
	return result, kept, err
}
