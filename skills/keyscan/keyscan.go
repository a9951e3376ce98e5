// Package keyscan finds the keys, tokens and passwords that a file holds, and tells them from the
// placeholders and samples that manuals are full of. What it reports never holds a key.
//
// A scan takes time in proportion to its input, and nothing is compiled at start-up.
package keyscan

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"amux/skills/bom"
)

// A Fingerprint names a key without giving it away. It is the same in every home and every
// release, since owners store it in their config.
type Fingerprint string

const (
	fingerprintPrefix = "fp-"
	fingerprintBytes  = 8
)

func fingerprint(key []byte) Fingerprint {
	sum := sha256.Sum256(key)
	return Fingerprint(fingerprintPrefix + hex.EncodeToString(sum[:fingerprintBytes]))
}

// Validate reports whether f is well formed. It does not quote f, which may be the key itself.
func (f Fingerprint) Validate() error {
	digits, ok := strings.CutPrefix(string(f), fingerprintPrefix)
	if !ok || len(digits) != 2*fingerprintBytes || strings.Trim(digits, "0123456789abcdef") != "" {
		return errors.New("it is not a fingerprint; copy the one that the refusal gives, which begins with " + fingerprintPrefix)
	}
	return nil
}

// A Key is one that was found.
type Key struct {
	Line        int    // where it first begins, from 1
	Kind        string // as in "a GitHub token"
	Fingerprint Fingerprint
	Configured  bool // it is a value of the config, which nothing lets through
}

func (k Key) String() string { return fmt.Sprintf("%s (fingerprint %s)", k.Kind, k.Fingerprint) }

// A Scanner finds keys by their shape, and the configured ones by their value. The zero Scanner
// knows no value and allows no key.
type Scanner struct {
	configured []configured
	allowed    []Fingerprint
}

// A configured value is looked for in each of its spellings.
type configured struct {
	kind      string
	value     []byte
	spellings []string
}

// minConfigured is the length from which a configured value counts. A shorter one may be an ordinary word.
const minConfigured = 12

// New returns a Scanner that also finds these values, each under the name of its place in the
// config. It passes the allowed keys, unless they are among the values.
func New(values map[string]string, allowed []Fingerprint) Scanner {
	s := Scanner{allowed: allowed}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := strings.TrimSpace(values[name])
		if utf8.RuneCountInString(value) < minConfigured {
			continue
		}
		spellings := []string{
			value, strings.ReplaceAll(value, "\n", "\r\n"), url.QueryEscape(value), url.PathEscape(value),
			inJSON(value, true), inJSON(value, false),
		}
		slices.Sort(spellings)
		s.configured = append(s.configured, configured{"the value of " + name, []byte(value), slices.Compact(spellings)})
	}
	return s
}

func inJSON(value string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(value) // any string can be encoded
	return quoted.String()[len(`"`) : quoted.Len()-len("\"\n")]
}

// A match is a key in some data.
type match struct {
	start, end int
	kind       string
	key        []byte // what its fingerprint is made of
	configured bool
}

// matches returns the configured values first, so that a key which is also one counts as that. It leaves out
// what is allowed.
func (s Scanner) matches(data []byte) (found []match) {
	for _, c := range s.configured {
		for _, spelling := range c.spellings {
			for end := 0; ; {
				at := bytes.Index(data[end:], []byte(spelling))
				if at < 0 {
					break
				}
				end += at + len(spelling)
				found = append(found, match{end - len(spelling), end, c.kind, c.value, true})
			}
		}
	}
	allowed := func(m match) bool { return slices.Contains(s.allowed, fingerprint(m.key)) }
	return append(found, slices.DeleteFunc(byShape(data), allowed)...)
}

// Find returns the keys in a file, each once, in the order of their lines.
func (s Scanner) Find(data []byte) (keys []Key) {
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		text, _ := io.ReadAll(bom.NewReader(bytes.NewReader(data))) // it reads from memory
		data = slices.Concat(text, []byte{0}, data)                 // a binary file may begin like UTF-16
	}
	seen := map[Fingerprint]bool{}
	found := slices.DeleteFunc(s.matches(data), func(m match) bool {
		f := fingerprint(m.key)
		drop := seen[f]
		seen[f] = true
		return drop
	})
	slices.SortStableFunc(found, func(a, b match) int { return cmp.Compare(a.start, b.start) })
	line, counted := 1, 0
	for _, m := range found {
		line, counted = line+bytes.Count(data[counted:m.start], []byte("\n")), m.start
		keys = append(keys, Key{line, m.kind, fingerprint(m.key), m.configured})
	}
	return keys
}

// Without returns those of keys that are not among others.
func Without(keys, others []Key) []Key {
	had := map[Fingerprint]bool{}
	for _, key := range others {
		had[key.Fingerprint] = true
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key Key) bool { return had[key.Fingerprint] })
}

// Hider returns a function that puts <key> in place of each key in a message. The message may quote
// source and cut a key short, so any piece of a key in source is hidden too.
func (s Scanner) Hider(source string) func(message string) string {
	const piece = 8
	pieces := map[string]bool{}
	for _, m := range s.matches([]byte(source)) {
		for at := m.start; at+piece <= m.end; at++ {
			pieces[source[at:at+piece]] = true
		}
	}
	return func(message string) string {
		hidden := make([]bool, len(message))
		hide := func(start, end int) {
			for at := start; at < end; at++ {
				hidden[at] = true
			}
		}
		for _, m := range s.matches([]byte(message)) {
			hide(m.start, m.end)
		}
		for at := 0; len(pieces) > 0 && at+piece <= len(message); at++ {
			if pieces[message[at:at+piece]] {
				hide(at, at+piece)
			}
		}
		var out strings.Builder
		for at := range len(message) {
			if !hidden[at] {
				out.WriteByte(message[at])
			} else if at == 0 || !hidden[at-1] {
				out.WriteString("<key>")
			}
		}
		return out.String()
	}
}
