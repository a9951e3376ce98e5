package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"amux/bridge/terminal"
	"amux/gitops"
	"amux/runtime/state"
)

const stateRemedy = "run `amux admin recover --settings-only FILE` to bring the settings back from a backup, " +
	"or `amux admin recover --accept-loss` to go on without them"

// openStore opens state.db. If it is damaged, the error names the remedy.
func (h *home) openStore(ctx context.Context) error {
	open := state.Open
	if gitops.WasOpened(h.path) {
		open = state.Reopen
	}
	store, err := open(ctx, h.path)
	if errors.Is(err, state.ErrDamaged) {
		return withRemedy(err)
	} else if err != nil {
		return cmp.Or(h.checkWritable(), err) // SQLite says only that it cannot open the file
	}
	h.store = store
	h.onClose(store.Close)
	return nil
}

func withRemedy(problem error) error {
	return fmt.Errorf("%w; stop amux, then %s", problem, stateRemedy)
}

// readingLibrary is withLibrary for a command that needs nothing from state.db, and so works when that is damaged.
func readingLibrary(do action) action {
	return func(ctx context.Context, h *home, args []string) error {
		if err := h.openDespiteDamage(ctx); err != nil {
			return err
		}
		h.warnOfState()
		return do(ctx, h, args)
	}
}

// openDespiteDamage opens the library. If state.db is damaged, it leaves that
// file alone, sets h.damage, and uses an empty temporary database instead.
func (h *home) openDespiteDamage(ctx context.Context) error {
	err := h.openStore(ctx)
	if errors.Is(err, state.ErrDamaged) {
		h.damage, err = err, h.openTemporaryStore(ctx)
	}
	if err != nil {
		return err
	}
	return h.openPipeline(ctx)
}

func (h *home) openTemporaryStore(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "amux-state-")
	if err != nil {
		return err
	}
	h.onClose(func() error { return os.RemoveAll(dir) })
	if h.store, err = state.Open(ctx, dir); err != nil {
		return err
	}
	h.onClose(h.store.Close)
	return nil
}

// openSoundStore opens state.db and reads all of it. If it is damaged, it is moved aside and a new one is started.
func (h *home) openSoundStore(ctx context.Context) error {
	err := h.openStore(ctx)
	if err == nil {
		if err = h.store.Verify(ctx); err != nil {
			_ = h.store.Close()
		}
	}
	if !errors.Is(err, state.ErrDamaged) {
		return err
	}
	dir, err := state.SetAside(h.path)
	if err != nil {
		return err
	}
	say("Moved the damaged state.db to %s.", dir)
	return h.openStore(ctx)
}

// stateProblem returns the damage or the loss of state.db, with its remedy, or nil.
func (h *home) stateProblem() error {
	if h.damage != nil {
		return h.damage
	}
	if loss := state.Loss(h.path); loss != nil {
		return withRemedy(loss)
	}
	return nil
}

// verifyState is stateProblem, after reading all of state.db if that is open.
func (h *home) verifyState(ctx context.Context) error {
	if problem := h.stateProblem(); problem != nil || h.store == nil {
		return problem
	}
	if err := h.store.Verify(ctx); err != nil {
		return withRemedy(err)
	}
	return nil
}

// warnOfState writes to stderr, because a chat sends its log to a file.
func (h *home) warnOfState() {
	if problem := h.stateProblem(); problem != nil {
		fmt.Fprintln(os.Stderr, "amux: warning:", terminal.Visible(problem.Error()))
	}
}
