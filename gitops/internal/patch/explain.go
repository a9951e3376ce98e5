package patch

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"amux/gitops/refusal"
)

// What a message quotes is bounded, so that it stays within a few KB.
const (
	longLine   = 1000 // bytes of the line at fault
	shortLine  = 240  // bytes of the lines around it
	linesAbout = 3
	maxPlaces  = 40
)

const format = `Send a unified diff, as git diff writes it:
diff --git a/PATH b/PATH
--- a/PATH
+++ b/PATH
@@ -1,3 +1,3 @@
 unchanged line
-removed line
+added line
 unchanged line`

func refuse(code refusal.Code, message string, args ...any) error {
	// A quoted path can spell any bytes.
	return refusal.New(code, "%s\nNothing was applied.", strings.ToValidUTF8(fmt.Sprintf(message, args...), "\ufffd"))
}

func badPatch(message string, args ...any) error {
	return refuse(refusal.BadPatch, message, args...)
}

func tooLarge(message string, args ...any) error {
	return refuse(refusal.TooLarge, "The patch %s. Make the change in several smaller steps.", fmt.Sprintf(message, args...))
}

// ambiguous refuses a hunk whose old lines, p, are in the file more than once.
func (b *body) ambiguous(file *text, p pattern) error {
	places := file.find(p, -1)
	var numbers []string
	for _, at := range places[:min(len(places), maxPlaces)] {
		numbers = append(numbers, strconv.Itoa(at+1))
	}
	list := strings.Join(numbers, ", ")
	if more := len(places) - len(numbers); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return b.refuse("its old lines match in %d places, and the @@ line does not settle which. They start at lines %s. Around the first, the file has:\n%s"+
		`Put the line that you mean after "@@ -", or add context until only one place matches.`, len(places), list, file.excerpt(places[0], 0))
}

// mismatch refuses a hunk for a line that is not what the file has.
func (b *body) mismatch(file *text, m miss) error {
	kind := "context"
	if m.step.op == '-' {
		kind = "removed"
	}
	at := min(max(m.at, 0), file.len()-1)
	written, actual := b.lines[m.step.index], file.line(at)
	if file.crlf && !strings.HasSuffix(written, "\r") {
		actual = strings.TrimSuffix(actual, "\r")
	}
	column := commonPrefix(m.step.text, actual)

	var cause string
	switch bare := strings.TrimSpace(m.step.text); {
	case strings.HasPrefix(written, "--- "):
		cause = "If it starts a header, a \"+++\" line and a hunk must follow it.\n"
	case len(bare) < shortLine && (strings.Contains(bare, "...") || strings.Contains(bare, "…")) && !file.has(m.step.text):
		cause = "Dots cannot stand for lines that are left out: write every line, or start a new hunk.\n"
	case isEmpty(written):
		cause = "An empty line is read as blank context. Write a blank added line as \"+\".\n"
	case file.has(written):
		cause = "The file has this line with its first character, so it lacks its prefix.\n"
	case m.at < 0:
		cause = "It would come before the file's first line.\n"
	case m.at > at:
		cause = "It would come after the file's last line.\n"
	case column > 0 || string(gist(nil, actual)) == string(gist(nil, m.step.text)):
		cause = fmt.Sprintf("At character %d the patch has %s where line %d has %s.\n",
			utf8.RuneCountInString(actual[:column])+1, firstRune(m.step.text[column:]), at+1, firstRune(actual[column:]))
	}
	return b.refuse("the %s line at patch line %d does not match the file:\n%s\n%sThe nearest lines of the file are:\n%s"+
		`Copy context and removed lines exactly from the file, with none left out, and start each new line with "+".`,
		kind, b.patchLine(int(m.step.index)), clipAround(written, column), cause, file.excerpt(at, column))
}

// excerpt quotes the lines around at, numbered and verbatim. If line at is too
// long, the part around column is shown.
func (t *text) excerpt(at, column int) string {
	var out strings.Builder
	for i := max(at-linesAbout, 0); i < min(at+linesAbout+1, t.len()); i++ {
		line := strings.TrimSuffix(t.line(i), "\r")
		if i == at {
			line = clipAround(line, column)
		} else {
			line = clipTo(line, shortLine)
		}
		fmt.Fprintf(&out, "%d|%s\n", i+1, line)
	}
	return out.String()
}

// commonPrefix returns the length of the whole characters that start both a and b.
func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return runeStart(a, n)
}

// firstRune names a character so that it cannot be taken for its look-alike.
func firstRune(s string) string {
	r, size := utf8.DecodeRuneInString(s)
	switch {
	case size == 0:
		return "the end of the line"
	case r == '\r':
		return "U+000D (the CR of a CRLF line ending)"
	case unicode.IsSpace(r):
		return fmt.Sprintf("%U (whitespace)", r)
	}
	return fmt.Sprintf("%#U", r)
}

func clip(s string) string { return clipTo(s, longLine) }

func clipTo(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := runeStart(s, limit)
	return fmt.Sprintf("%s[%d more bytes]", s[:end], len(s)-end)
}

func clipAround(s string, column int) string {
	if len(s) <= longLine || column < longLine/2 {
		return clip(s)
	}
	start := runeStart(s, min(column, len(s))-shortLine)
	return fmt.Sprintf("[%d bytes]%s", start, clip(s[start:]))
}

// runeStart moves i back to the start of a character.
func runeStart(s string, i int) int {
	for 0 < i && i < len(s) && !utf8.RuneStart(s[i]) {
		i--
	}
	return i
}
