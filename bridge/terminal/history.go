package terminal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"

	"github.com/google/renameio/v2"
)

const (
	historyFormat = 1
	historyLength = 1000     // the file is cut to this many entries once it has twice as many
	maxEntry      = 16 << 10 // a longer message is remembered for this run only
)

// A message with such a URL, as /follow may have, is also remembered for this run only.
var urlWithLogin = regexp.MustCompile(`https?://[^/\s]+@`)

// An entry is one line of the history file. Each carries the format, so that
// several chats can append to the file without sharing a header.
type entry struct {
	Format int    `json:"format"`
	Text   string `json:"text"`
}

// A history is what the owner has sent, oldest first.
type history struct {
	path    string // empty if nothing is stored
	entries []string
	back    int    // how many entries the owner has gone back
	draft   string // what the line held before that
}

// load reads the file at path. Unless that fails, add appends to it.
func (h *history) load(path string) error {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var lines [][]byte
	for line := range bytes.Lines(data) {
		var e entry
		switch {
		case json.Unmarshal(line, &e) != nil: // half written before a crash
		case e.Format > historyFormat:
			return fmt.Errorf("%s was written by a newer amux; upgrade, or delete the file", path)
		default:
			h.entries, lines = append(h.entries, e.Text), append(lines, line)
		}
	}
	if len(lines) > 2*historyLength {
		if err := renameio.WriteFile(path, bytes.Join(lines[len(lines)-historyLength:], nil), 0o600); err != nil {
			return err
		}
	}
	h.path = path
	return nil
}

// add remembers text. After an error it stores nothing more.
func (h *history) add(text string) error {
	h.back = 0
	if n := len(h.entries); n > 0 && h.entries[n-1] == text {
		return nil
	}
	h.entries = append(h.entries, text)
	if h.path == "" || len(text) > maxEntry || urlWithLogin.MatchString(text) {
		return nil
	}
	f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		err = errors.Join(json.NewEncoder(f).Encode(entry{historyFormat, text}), f.Close())
	}
	if err != nil {
		h.path = ""
	}
	return err
}

// step returns what replaces current after going back by steps, or forward if they are negative.
func (h *history) step(steps int, current string) string {
	back := h.back + steps
	if back < 0 || back > len(h.entries) {
		return current
	}
	if h.back == 0 {
		h.draft = current
	}
	if h.back = back; back == 0 {
		return h.draft
	}
	return h.entries[len(h.entries)-back]
}
