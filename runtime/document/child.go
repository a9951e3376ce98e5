package document

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"

	"amux/runtime/sandbox"
	"amux/runtime/turn"
)

// Command is the hidden subcommand of amux that runs Serve on its one argument.
const Command = "read-document"

// The limits of reading one document.
const (
	maxTime       = 2 * time.Minute
	maxCPUSeconds = 60
	maxMemory     = 1 << 30
	maxWords      = 8 << 20   // in bytes
	maxInflated   = 256 << 20 // of one part of an Office file
)

// children bounds the memory that all readers take together.
var children = semaphore.NewWeighted(2)

// A reader writes the words of a document. If it cannot read all of them, it writes what it can, and fails.
type reader func(path string, out io.Writer) error

// readers are chosen by the ending of a file's name. Those that end in m may hold macros, which are not read.
var readers = map[string]reader{
	".pdf":  readPDF,
	".docx": inOffice(readDocx), ".xlsx": inOffice(readXlsx), ".pptx": inOffice(readPptx),
	".docm": inOffice(readDocx), ".xlsm": inOffice(readXlsx), ".pptm": inOffice(readPptx),
}

func readerOf(path string) reader {
	return readers[strings.ToLower(filepath.Ext(path))]
}

// Serve is the child. It limits itself, and writes the words of the document at path.
func Serve(path string, out io.Writer) error {
	read := readerOf(path)
	if read == nil {
		return fmt.Errorf("%s is not a document that amux reads", path)
	}
	debug.SetMemoryLimit(maxMemory / 2)
	// Either fails only if the limit is lower already, or if the system has no such limit.
	_ = unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: maxMemory, Max: maxMemory})
	_ = unix.Setrlimit(unix.RLIMIT_CPU, &unix.Rlimit{Cur: maxCPUSeconds, Max: maxCPUSeconds})
	return read(path, out)
}

// runChild has a confined child write the words of the document at path to out. It may read nothing else of the
// user's, write nothing, and reach no network. FileCut says that it was stopped after maxWords.
func runChild(ctx context.Context, box sandbox.Sandbox, path string, out io.Writer) (turn.FileProblemKind, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find amux's own program: %w", err)
	}
	if err := children.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer children.Release(1)
	limited, stop := context.WithTimeout(ctx, maxTime)
	defer stop()
	box.Config.Read, box.Config.Write = nil, nil // those are for scripts
	cmd, err := box.Command(limited, sandbox.Command{Args: []string{self, Command, path}, Dir: "/", Read: []string{self, path}})
	var words io.Reader
	if err == nil {
		words, err = cmd.StdoutPipe()
	}
	if err != nil || cmd.Start() != nil {
		return turn.FileNoReader, context.Cause(ctx)
	}
	// The decoder mends a character that is cut short.
	size, err := io.Copy(out, unicode.UTF8.NewDecoder().Reader(io.LimitReader(words, maxWords)))
	if err != nil || size >= maxWords {
		stop()
	}
	failed := cmd.Wait() != nil
	switch err = errors.Join(err, context.Cause(ctx)); {
	case size >= maxWords:
		return turn.FileCut, err
	case failed && size > 0:
		return turn.FilePartlyRead, err
	case failed:
		return turn.FileUnreadable, err
	case size == 0:
		return turn.FileWordless, err
	}
	return "", err
}

// readDocument keeps a document's words in a text file beside it.
func readDocument(ctx context.Context, box sandbox.Sandbox, path string, limit, excerpt int) (Words, error) {
	out, err := os.OpenFile(path+".txt", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return Words{}, err
	}
	problem, err := runChild(ctx, box, path, out)
	ending, hasWords := endings[problem]
	_, endErr := out.WriteString(ending)
	if err := errors.Join(err, endErr, out.Close()); err != nil || !hasWords {
		return Words{Problem: problem}, errors.Join(err, os.Remove(out.Name()))
	}
	words, err := readText(out.Name(), limit, excerpt)
	words.Problem = cmp.Or(words.Problem, problem)
	return words, err
}

// endings close the words of a document, for each outcome that has some.
var endings = map[turn.FileProblemKind]string{
	"":                  "",
	turn.FileCut:        fmt.Sprintf("\n[amux] The document goes on. Only its first %d MiB of words were read.\n", maxWords>>20),
	turn.FilePartlyRead: "[amux] Not all of the document could be read.\n",
}
