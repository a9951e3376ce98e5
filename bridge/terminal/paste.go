package terminal

import (
	"bytes"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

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
