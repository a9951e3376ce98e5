package terminal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const pasteModeOn, pasteModeOff = "\x1b[?2004h", "\x1b[?2004l"

// Keystrokes are what one burst of input gave.
type keystrokes struct {
	keys []key
	at   time.Time // when they were read, or earlier if they may have been waiting
	err  error
}

// A keyboard reads a terminal in the background, so that each key is dated
// when it is typed and not when amux handles it.
type keyboard struct {
	in, out *os.File
	typed   chan keystrokes
	restore func() error // nil unless the terminal is in raw mode
	lastAt  time.Time
}

func newKeyboard(in, out *os.File) *keyboard {
	return &keyboard{in: in, out: out, typed: make(chan keystrokes, 256), lastAt: time.Now()}
}

// hold puts the terminal in raw mode and starts reading it.
func (k *keyboard) hold() error {
	ctx, stop := context.WithCancel(context.Background())
	in, err := openInput(ctx, k.in)
	if err != nil {
		stop()
		return err
	}
	saved, err := term.MakeRaw(in.fd)
	if err != nil {
		stop()
		in.close()
		return fmt.Errorf("set up the terminal: %w", err)
	}
	var reader sync.WaitGroup
	backedUp := in.waiting()
	reader.Go(func() { k.read(ctx, in, backedUp) })
	k.restore = func() error {
		stop()
		reader.Wait()
		in.close()
		_, err := k.out.WriteString(pasteModeOff)
		return errors.Join(err, term.Restore(in.fd, saved))
	}
	_, err = k.out.WriteString(pasteModeOn)
	return err
}

// release leaves the terminal as hold found it.
func (k *keyboard) release() error {
	restore := k.restore
	if restore == nil {
		return nil
	}
	k.restore = nil
	return restore()
}

// read sends what is typed. While input is backed up, it cannot know how long a key
// has waited, so it gives that key the time of the one before.
func (k *keyboard) read(ctx context.Context, in *input, backedUp bool) {
	var decoder keyDecoder
	for {
		burst, at, err := in.readBurst()
		if errors.Is(err, context.Canceled) {
			return
		}
		if !backedUp {
			k.lastAt = at
		}
		keys := decoder.decodeBurst(burst)
		if len(keys) == 0 && err == nil {
			continue
		}
		backedUp = backedUp && in.waiting()
		full := len(k.typed) == cap(k.typed)
		select {
		case k.typed <- keystrokes{keys, k.lastAt, err}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
		backedUp = backedUp || full && in.waiting()
	}
}

func (k *keyboard) isRaw() bool { return k.restore != nil }

// burstGap is shorter than the time between two keys that a person types, and longer than the
// time between two pieces of one paste.
const burstGap = 15 * time.Millisecond

// readBurst waits for input, and returns all that follows it without a pause.
// The time is that of its first byte.
func (in *input) readBurst() (burst []byte, at time.Time, err error) {
	buffer := make([]byte, 4096)
	for more := true; more && err == nil && len(burst) <= maxLine; {
		var n int
		if n, err = in.Read(buffer); at.IsZero() {
			at = time.Now()
		}
		burst = append(burst, buffer[:n]...)
		gap := unix.NsecToTimeval(burstGap.Nanoseconds())
		more, _ = in.await(&gap) // the next Read meets the same error
	}
	return burst, at, err
}

// colourCode is in a copied log, and no key sends it.
var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// decodeBurst is decode for a terminal that may not bracket what is pasted. Several lines of
// text in one burst are a paste, and so their line ends do not send them.
func (d *keyDecoder) decodeBurst(burst []byte) []key {
	isKey := func(b byte) bool { return !isText(b) && b != '\t' && b != '\r' && b != '\n' && b != '\f' }
	severalLines := bytes.ContainsAny(bytes.TrimRight(burst, "\r\n"), "\r\n")
	if severalLines && len(d.pending) == 0 && !d.pasting && !slices.ContainsFunc(colourCode.ReplaceAll(burst, nil), isKey) {
		burst = slices.Concat([]byte(pasteStart), burst, []byte(pasteEnd))
	}
	return d.decode(burst)
}
