// Package document reads the words of a file that someone has attached: text, or a PDF, .docx, .xlsx or .pptx.
// A document may be hostile, so it is parsed only in a child process that is confined and limited.
package document

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"amux/runtime/sandbox"
	"amux/runtime/turn"
	"amux/skills/bom"
	"amux/skills/shorten"
)

// Words are what could be read of a file.
type Words struct {
	Text string
	// Path is the text file that Text is the start of, if Problem is FileCut.
	Path    string
	Problem turn.FileProblemKind
}

// Read returns the words of the file at path. If they have more than limit bytes, it returns only the
// first excerpt bytes. It may write another file beside path. What is wrong with the file is a Problem, not an error.
func Read(ctx context.Context, box sandbox.Sandbox, path string, limit, excerpt int) (Words, error) {
	if readerOf(path) != nil {
		return readDocument(ctx, box, path, limit, excerpt)
	}
	return readText(path, limit, excerpt)
}

// readText takes UTF-8, and what a byte order mark declares. It guesses no encoding.
func readText(path string, limit, excerpt int) (Words, error) {
	file, err := os.Open(path)
	if err != nil {
		return Words{}, err
	}
	defer file.Close()
	var text strings.Builder
	for in := bufio.NewReader(bom.NewReader(file)); text.Len() <= limit; {
		r, size, err := in.ReadRune()
		if errors.Is(err, io.EOF) {
			return Words{Text: text.String()}, nil
		} else if err != nil || r == 0 || r == utf8.RuneError && size == 1 {
			return Words{Problem: turn.FileNotText}, nil //nolint:nilerr // a mark may be followed by anything
		}
		text.WriteRune(r)
	}
	return Words{Text: shorten.Prefix(text.String(), excerpt), Path: path, Problem: turn.FileCut}, nil
}
