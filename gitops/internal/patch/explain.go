package patch

import (
	"fmt"
	"slices"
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
	return b.refuse("its old lines match in %d places, and the @@ line does not settle which. "+
		"They start at lines %s. Around the first, the file has:\n%s"+
		`Put the line that you mean after "@@ -", `+
		`or add context until only one place matches.`, len(places), list, file.excerpt(places[0], 0))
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

// A miss pairs an old line of a hunk with the line of the file that is in its place. That
// position may be just outside the file.
type miss struct {
	step step
	at   int
}

// nearest finds the likeliest place for a hunk that matches nowhere, and the line that fails
// to match there. It is used only for error messages, and takes linear time.
func (b *body) nearest(file *text) miss {
	old := slices.DeleteFunc(slices.Clone(b.steps), func(s step) bool { return s.op == '+' })
	if len(old) == 0 {
		return miss{step{index: int32(b.rest - b.empties), op: ' '}, min(max(b.start.old-1, 0), file.len())}
	}
	stated := max(b.start.old-1, 0)
	at, ok := likeliestStart(file, old, stated)
	if !ok {
		i := max(slices.IndexFunc(old, func(s step) bool { return trimEnd(s.text) != "" }), 0)
		return miss{old[i], mostAlike(file, old[i].text, stated+i)}
	}

	// A missing or extra line shifts every line on one side of it, so the faulty line is next to
	// the longest run that matches.
	var run, longest, end int
	for i, s := range old {
		if line := at + i; line < 0 || line >= file.len() || looseForm(file.line(line)) != looseForm(s.text) {
			run = 0
		} else if run++; run > longest {
			longest, end = run, i+1
		}
	}
	i := end
	if end > longest {
		i = end - longest - 1
	}
	return miss{old[i], min(max(at+i, -1), file.len())}
}

// likeliestStart guesses where old starts in the file. Each line of the file that resembles a
// line of old votes for one position. The result may be negative.
func likeliestStart(file *text, old []step, stated int) (int, bool) {
	const maxRepeats = 4 // limits how many votes one line casts
	where := map[string][]int{}
	var key []byte
	for i, s := range old {
		if key = gist(key[:0], s.text); len(key) > 0 && len(where[string(key)]) < maxRepeats {
			where[string(key)] = append(where[string(key)], i)
		}
	}
	votes := make([]int32, len(old)+file.len())
	for line := range file.len() {
		key = gist(key[:0], file.line(line))
		for _, i := range where[string(key)] {
			votes[len(old)+line-i]++
		}
	}
	best := bestNear(len(votes), len(old)+stated, func(i int) float64 { return float64(votes[i]) })
	return best - len(old), votes[best] > 0
}

// gist appends the letters and digits of line in lower case, since a misquoted line usually
// keeps those. If there are none, it appends the line itself.
func gist(key []byte, line string) []byte {
	for _, r := range line {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			key = append(key, string(unicode.ToLower(r))...)
		}
	}
	if len(key) == 0 {
		return append(key, strings.TrimSpace(line)...)
	}
	return key
}

// mostAlike returns the line of the file that shares the most byte pairs with want, relative
// to their lengths.
func mostAlike(file *text, want string, stated int) int {
	pairs := make([]bool, 1<<16)
	pair := func(s string, i int) int { return int(s[i-1])<<8 | int(s[i]) }
	for i := 1; i < len(want); i++ {
		pairs[pair(want, i)] = true
	}
	return bestNear(file.len(), stated, func(n int) float64 {
		line, shared := file.line(n), 0
		for i := 1; i < len(line); i++ {
			if pairs[pair(line, i)] {
				shared++
			}
		}
		return float64(min(shared, len(want))) / float64(len(line)+len(want)+1)
	})
}

// bestNear returns the index below n with the highest score; of equals, the
// one closest to near.
func bestNear(n, near int, score func(int) float64) int {
	distance := func(i int) int { return max(i-near, near-i) }
	best, high := 0, -1.0
	for i := range n {
		if s := score(i); s > high || s == high && distance(i) < distance(best) {
			best, high = i, s
		}
	}
	return best
}
