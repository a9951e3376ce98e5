package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"amux/bridge"
	"amux/bridge/visible"
	"amux/cmd/amux/internal/console"
	"amux/runtime/turn"
)

// runOutput is the turn.Outlet of amux run. It saves the files that the expert sends.
type runOutput struct {
	dir string // empty: a temporary folder, made for the first file

	mu    sync.Mutex
	saved []string
	lost  error
}

func (o *runOutput) Post(_ context.Context, p turn.Post) (_ time.Time, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch p := p.(type) {
	case turn.SentFile:
		if err = o.save(p); err != nil {
			o.lost = errors.Join(o.lost, fmt.Errorf("save %s: %w", p.Name, err))
		}
	case turn.FileProblem:
		console.Warn(bridge.English.FileProblem(p))
	}
	return time.Now(), err
}

func (o *runOutput) save(file turn.SentFile) (err error) {
	if o.dir == "" {
		if o.dir, err = os.MkdirTemp("", "amux-file-"); err != nil {
			return err
		}
	}
	path, err := bridge.SaveFile(o.dir, file)
	if err == nil {
		o.saved = append(o.saved, path)
		fmt.Fprintln(os.Stderr, "amux: the expert sent a file:", visible.Text(path))
	}
	return err
}
