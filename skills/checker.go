package skills

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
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
		c.fail(path, 0, "has %d bytes, over the limit of %d MiB; shorten it, or move the detail to a Skill's reference files", size, maxTextSize>>20)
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

// readText is read for a file that must be text throughout.
func (c *checker) readText(path string, size int64) ([]byte, bool) {
	data, ok := c.read(path, size)
	if ok && !IsText(data) {
		c.fail(path, firstBinaryLine(data), "is not UTF-8 text, or holds a NUL; save it as UTF-8")
		return nil, false
	}
	return data, ok
}
