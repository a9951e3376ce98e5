// Package document reads the words of a file that someone has attached: text, or a PDF, .docx, .xlsx or .pptx.
// A document may be hostile, so it is parsed only in a child process that is confined and limited.
package document

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/gabriel-vasile/mimetype"

	"amux/runtime/sandbox"
	"amux/runtime/turn"
	"amux/skills/bom"
	"amux/skills/shorten"
)

// Words are what could be read of a file.
type Words struct {
	Text string
	// Path is the text file that has all of them, if there are more than an excerpt.
	Path    string
	Problem turn.FileProblemKind
}

// IsDocument reports whether a file of this name is one that needs a reader.
func IsDocument(name string) bool { return readerOf(name) != nil }

// WithEnding adds an ending to a name that has none, if start is that of a document. A few KiB are enough to tell.
func WithEnding(name string, start []byte) string {
	if filepath.Ext(name) == "" && !strings.HasPrefix(http.DetectContentType(start), "text/") {
		if named := name + mimetype.Detect(start).Extension(); IsDocument(named) {
			return named
		}
	}
	return name
}

// Read returns the words of the file at path. If they have more than limit bytes, it returns only the
// first excerpt bytes. It may write another file beside path. What is wrong with the file is a Problem, not an error.
func Read(ctx context.Context, box sandbox.Sandbox, path string, limit, excerpt int) (Words, error) {
	if IsDocument(path) {
		return readDocument(ctx, box, path, limit, excerpt)
	}
	return readText(path, limit, excerpt)
}

func readText(path string, limit, excerpt int) (Words, error) {
	file, err := os.Open(path)
	if err != nil {
		return Words{}, err
	}
	defer file.Close()
	words := Text(file, limit, excerpt)
	if words.Problem == turn.FileCut || len(words.Text) > excerpt {
		words.Path = path
	}
	return words, nil
}

// Text is Read, for text alone. It takes UTF-8, and what a byte order mark declares, and guesses no encoding.
func Text(content io.Reader, limit, excerpt int) Words {
	var text strings.Builder
	for in := bufio.NewReader(bom.NewReader(content)); text.Len() <= limit; {
		r, size, err := in.ReadRune()
		if errors.Is(err, io.EOF) {
			return Words{Text: text.String()}
		} else if err != nil || r == 0 || r == utf8.RuneError && size == 1 {
			return Words{Problem: turn.FileNotText}
		}
		text.WriteRune(r)
	}
	return Words{Text: shorten.Prefix(text.String(), excerpt), Problem: turn.FileCut}
}
