package home

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"amux/cmd/amux/internal/console"
	"amux/gitops"
	"amux/runtime/cluster"
	"amux/runtime/state"
)

// A State is a home with its state.db open.
type State struct {
	*Home

	Store *state.Store
	// damage is what is wrong with state.db, if Store is a temporary stand-in for it.
	damage error
}

const stateRemedy = "run `amux admin recover --settings-only FILE` to bring the settings back from a backup, " +
	"or `amux admin recover --accept-loss` to go on without them"

func withRemedy(problem error) error {
	return fmt.Errorf("%w; stop amux, then %s", problem, stateRemedy)
}

// OpenState opens state.db. If it is damaged, the error names the remedy.
func (h *Home) OpenState(ctx context.Context) (*State, error) {
	open := state.Open
	if gitops.WasOpened(h.Path) {
		open = state.Reopen
	}
	store, err := open(ctx, h.Path)
	if errors.Is(err, state.ErrDamaged) {
		return nil, withRemedy(err)
	} else if err != nil {
		return nil, cmp.Or(h.CheckWritable(), err) // SQLite says only that it cannot open the file
	}
	h.OnClose(store.Close)
	return &State{Home: h, Store: store}, nil
}

// OpenStateDespiteDamage opens state.db. If that is damaged, it leaves the file alone and opens an empty temporary one.
func (h *Home) OpenStateDespiteDamage(ctx context.Context) (*State, error) {
	opened, damage := h.OpenState(ctx)
	if !errors.Is(damage, state.ErrDamaged) {
		return opened, damage
	}
	dir, err := os.MkdirTemp("", "amux-state-")
	if err != nil {
		return nil, err
	}
	h.OnClose(func() error { return os.RemoveAll(dir) })
	store, err := state.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	h.OnClose(store.Close)
	return &State{Home: h, Store: store, damage: damage}, nil
}

// OpenSoundState opens state.db and reads all of it. If it is damaged, it is moved aside and a new one is started.
func (h *Home) OpenSoundState(ctx context.Context) (*State, error) {
	opened, err := h.OpenState(ctx)
	if err == nil {
		if err = opened.Store.Verify(ctx); err == nil {
			return opened, nil
		}
		_ = opened.Store.Close()
	}
	if !errors.Is(err, state.ErrDamaged) {
		return nil, err
	}
	dir, err := state.SetAside(h.Path)
	if err != nil {
		return nil, err
	}
	console.Say("Moved the damaged state.db to %s.", dir)
	return h.OpenState(ctx)
}

// StateLoss returns the recorded loss of state.db with its remedy, or nil.
func (h *Home) StateLoss() error {
	if loss := state.Loss(h.Path); loss != nil {
		return withRemedy(loss)
	}
	return nil
}

// StateProblem returns the damage or the loss of state.db with its remedy, or nil.
func (s *State) StateProblem() error { return cmp.Or(s.damage, s.StateLoss()) }

// VerifyState returns the StateProblem, or else any damage that reading all of state.db finds.
func (s *State) VerifyState(ctx context.Context) error {
	if problem := s.StateProblem(); problem != nil {
		return problem
	}
	if err := s.Store.Verify(ctx); err != nil {
		return withRemedy(err)
	}
	return nil
}

// WarnOfState prints the StateProblem, if there is one.
func (s *State) WarnOfState() {
	if problem := s.StateProblem(); problem != nil {
		console.Warn(problem.Error())
	}
}

// Roster returns the home's workers.
func (s *State) Roster() cluster.Roster {
	return cluster.Roster{Home: s.Path, Config: s.Config.Cluster, Store: s.Store}
}
