package patch

import (
	"bytes"
	"fmt"
	"strings"
)

// exact writes changes as a patch for git. Each file gets one hunk that
// replaces all of it. Git anchors such a hunk at both ends, so it compares
// once, searches nowhere, and refuses if the file is not the one that was read.
func exact(changes []Change) []byte {
	var out bytes.Buffer
	for _, c := range changes {
		from, to := quote("a/"+c.Path), quote("b/"+c.Path)
		fmt.Fprintf(&out, "%s%s %s\n", gitPrefix, from, to)
		var before, after []byte
		switch {
		case c.Old == nil:
			from, after = devNull, c.New.Data
			fmt.Fprintf(&out, "%s %s\n", createdMode, c.New.mode())
		case c.New == nil:
			to, before = devNull, c.Old.Data
			fmt.Fprintf(&out, "%s %s\n", deletedMode, c.Old.mode())
		default:
			before, after = c.Old.Data, c.New.Data
			if c.Old.Executable != c.New.Executable {
				fmt.Fprintf(&out, "%s %s\n%s %s\n", oldMode, c.Old.mode(), newMode, c.New.mode())
			}
		}
		if !bytes.Equal(before, after) {
			fmt.Fprintf(&out, "--- %s\n+++ %s\n@@ -%s +%s @@\n", from, to, wholeRange(before), wholeRange(after))
			writeLines(&out, '-', before)
			writeLines(&out, '+', after)
		}
	}
	return out.Bytes()
}

func (f *File) mode() string {
	if f.Executable {
		return executableMode
	}
	return regularMode
}

func wholeRange(data []byte) string {
	if len(data) == 0 {
		return "0,0"
	}
	return fmt.Sprintf("1,%d", bytes.Count(data[:len(data)-1], []byte("\n"))+1)
}

func writeLines(out *bytes.Buffer, op byte, data []byte) {
	for line := range bytes.Lines(data) {
		out.WriteByte(op)
		out.Write(line)
		if line[len(line)-1] != '\n' {
			out.WriteString("\n" + noNewline + "\n")
		}
	}
}

// quote writes a name in git's C quoting, which knows no \x or \u.
func quote(name string) string {
	var out strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&out, `\%03o`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return `"` + out.String() + `"`
}
