package skills

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// A checker gathers the Report of one run of the Contract.
type checker struct {
	fsys   fs.FS
	report Report
	// ignoreLinks saves parsing Markdown, which can only lead to a warning.
	ignoreLinks bool
}

func newChecker(fsys fs.FS) *checker {
	return &checker{fsys: fsys, report: Report{Findings: []Finding{}, Warnings: []Warning{}}}
}

func (c *checker) fail(path string, line int, format string, args ...any) {
	c.report.Findings = append(c.report.Findings, Finding{path, line, fmt.Sprintf(format, args...)})
}

func (c *checker) warn(code WarningCode, path, format string, args ...any) {
	c.report.Warnings = append(c.report.Warnings, Warning{code, path, fmt.Sprintf(format, args...)})
}

func (c *checker) failRead(path string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	c.fail(path, 0, "cannot be read (%v); make it readable and try again", err)
}

// finish sorts the Report, so that its order does not depend on the order of the checks.
func (c *checker) finish() Report {
	slices.SortFunc(c.report.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	c.report.Findings = slices.Compact(c.report.Findings)
	slices.SortStableFunc(c.report.Warnings, func(a, b Warning) int { return cmp.Compare(a.Path, b.Path) })
	return c.report
}

// read returns the content of a file that the Contract has to look inside.
func (c *checker) read(path string, size int64) ([]byte, bool) {
	if size > maxTextSize {
		c.fail(path, 0, "has %d bytes, over the limit of %d MiB; shorten it, or move the detail to a Skill's reference files",
			size, maxTextSize>>20)
		return nil, false
	}
	data, err := fs.ReadFile(c.fsys, path)
	if err != nil {
		c.failRead(path, err)
		return nil, false
	}
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		c.fail(path, 0, "is saved as UTF-16; save it as UTF-8")
		return nil, false
	}
	return data, true
}

// readText returns the content of a file that must be text throughout.
func (c *checker) readText(path string, size int64) ([]byte, bool) {
	data, ok := c.read(path, size)
	if ok && !IsText(data) {
		c.fail(path, firstBinaryLine(data), "is not UTF-8 text, or holds a NUL; save it as UTF-8")
		return nil, false
	}
	return data, ok
}

// A Report is everything that the Contract has to say about a Pack.
type Report struct {
	Findings []Finding `json:"findings"`
	Warnings []Warning `json:"warnings"`
}

// OK reports whether the Pack keeps the Contract. Warnings do not count.
func (r Report) OK() bool { return len(r.Findings) == 0 }

// A Finding is one breach of the Contract. Its message includes the remedy.
type Finding struct {
	Path    string `json:"path"`
	Line    int    `json:"line"` // 0 if it concerns the whole file
	Message string `json:"message"`
}

func (f Finding) String() string {
	if f.Line == 0 {
		return fmt.Sprintf("%s: %s", f.Path, f.Message)
	}
	return fmt.Sprintf("%s:%d: %s", f.Path, f.Line, f.Message)
}

// A WarningCode is the stable name of a kind of Warning.
type WarningCode string

// A Warning is something that is allowed, but that the owner should know of.
type Warning struct {
	Code    WarningCode `json:"code"`
	Path    string      `json:"path"`
	Message string      `json:"message"`
}

// list joins items for a message.
func list[T any](items []T) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	return strings.Join(words, ", ")
}
