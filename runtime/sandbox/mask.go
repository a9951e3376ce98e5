package sandbox

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
)

// A Masker replaces exact values with <secret NAME>. That catches accidents; a
// program that has a secret can always print it in another form. The zero
// Masker changes nothing.
type Masker struct {
	masks []mask // longest first, since one value may begin another
}

type mask struct {
	value []byte
	text  string
}

// NewMasker masks each of values, which are by name. It ignores empty ones.
func NewMasker(values map[string]string) Masker {
	var m Masker
	for name, value := range values {
		if value != "" {
			m.masks = append(m.masks, mask{[]byte(value), "<secret " + name + ">"})
		}
	}
	slices.SortFunc(m.masks, func(a, b mask) int { return cmp.Or(len(b.value)-len(a.value), strings.Compare(a.text, b.text)) })
	return m
}

// Mask returns text without the values. Mask a text before cutting or encoding it.
func (m Masker) Mask(text string) string {
	masked, _ := m.maskUpTo([]byte(text), len(text))
	return string(masked)
}

// maskUpTo masks the values that begin before limit. It returns the data up to there, and the rest.
func (m Masker) maskUpTo(data []byte, limit int) (masked, rest []byte) {
	var at, copied int
	for at < limit {
		i := slices.IndexFunc(m.masks, func(k mask) bool { return k.value[0] == data[at] && bytes.HasPrefix(data[at:], k.value) })
		if i < 0 {
			at++
			continue
		}
		masked = append(append(masked, data[copied:at]...), m.masks[i].text...)
		at += len(m.masks[i].value)
		copied = at
	}
	return append(masked, data[copied:at]...), data[at:]
}

// Writer masks a stream, also where a value is split between writes. It holds
// back the stream's last bytes until Close.
func (m Masker) Writer(to io.Writer) io.WriteCloser { return &maskingWriter{masker: m, to: to} }

type maskingWriter struct {
	masker  Masker
	to      io.Writer
	pending []byte
}

func (w *maskingWriter) Write(p []byte) (int, error) {
	if len(w.masker.masks) == 0 {
		return w.to.Write(p)
	}
	w.pending = append(w.pending, p...)
	return len(p), w.flush(len(w.pending) - len(w.masker.masks[0].value) + 1)
}

func (w *maskingWriter) Close() error { return w.flush(len(w.pending)) }

func (w *maskingWriter) flush(limit int) error {
	masked, rest := w.masker.maskUpTo(w.pending, limit)
	w.pending = append(w.pending[:0], rest...)
	_, err := w.to.Write(masked)
	return err
}
