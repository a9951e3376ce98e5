package terminal

import (
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"amux/bridge"
)

// A Printer is a bridge.Chat that prints each event whole, with its controls
// made visible. It uses colour only on a terminal.
type Printer struct {
	mu    sync.Mutex
	style style
}

// NewPrinter returns a Printer that writes to out.
func NewPrinter(out *os.File) *Printer { return &Printer{style: styleFor(out)} }

// Show prints e.
func (p *Printer) Show(_ context.Context, e bridge.Event) (time.Time, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return deliver(p.style.out, p.style.event(e))
}

// deliver writes text, and returns the time just before its last visible byte was written.
// By then a slow reader has received the rest, and nobody can have answered it yet.
func deliver(w io.Writer, text string) (time.Time, error) {
	if text == "" {
		return time.Now(), nil
	}
	last := max(len(strings.TrimRight(text, "\r\n"))-1, 0)
	if _, err := io.WriteString(w, text[:last]); err != nil {
		return time.Time{}, err
	}
	at := time.Now()
	if _, err := io.WriteString(w, text[last:]); err != nil {
		return time.Time{}, err
	}
	return at, nil
}
